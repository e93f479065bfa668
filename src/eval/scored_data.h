// One engine's run over a data set, kept so that its pictures can be drawn afterwards.
#pragma once

#include "tasks/scoring.h"

namespace assay {

class ScoredData {
 public:
  // Runs the whole data set.
  ScoredData(const Engine& engine, const std::filesystem::path& data_set, const EvalOptions& options);
  // For episodes that were scored elsewhere.
  ScoredData(Engine engine, EvalReport report) : engine_(std::move(engine)), report_(std::move(report)) {}

  const Engine& engine() const { return engine_; }
  const EvalReport& report() const { return report_; }
  // What a sample's score is: "a picture's mAP".
  const std::string& sample_metric() const { return sample_metric_; }

  // Runs the sample of that name again, and draws it. Returns nothing for a step of an episode.
  std::optional<Illustration> Illustrate(const std::string& sample) const;

 private:
  void ScorePictures(const EvalOptions& options);

  Engine engine_;
  EvalReport report_;
  std::string sample_metric_ = "the mean absolute error of a step";
  DataSet set_;
  std::vector<std::string> labels_;
  RunOptions run_;
  std::unique_ptr<Metric> metric_;
};

}  // namespace assay
