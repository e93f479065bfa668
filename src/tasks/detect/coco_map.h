// The metric of every task that finds boxes.
#pragma once

#include "tasks/detect/average_precision.h"
#include "tasks/detect/detect.h"
#include "tasks/scoring.h"

namespace assay {

// "map", by the overlap of upright boxes.
Matching MatchingOfBoxes();

// Each matching gives a metric, and one of the same name and "50". The last ranks the classes and the
// pictures. The labels that they get are in the picture's pixels.
class CocoMap : public Metric {
 public:
  CocoMap(DetectSettings settings, std::vector<Matching> matchings)
      : settings_(std::move(settings)), matchings_(std::move(matchings)), precisions_(matchings_.size()) {}

 protected:
  // Makes a label ready for the matchings, or throws if it does not suit the engine.
  virtual void Prepare(TrueBox& /*box*/, const Transform& /*transform*/) const {}

 private:
  double Score(const Labelled& truth, const Result& result) override;
  bool IsPerfect(const Labelled& truth, const Result& result, double score) const override;
  void Finish(EvalReport& report, std::map<int, double>& by_class) const override;
  Illustration Illustrate(const Labelled& truth, const Result& result, const Picture& picture,
                          std::span<const std::string> labels) const override;
  // Returns the labels in the picture's pixels, ready for the matchings.
  std::vector<TrueBox> PreparedLabels(const Labelled& truth, const Transform& transform) const;

  DetectSettings settings_;
  std::vector<Matching> matchings_;
  std::vector<AveragePrecision> precisions_;
  ClassTally tally_;  // Only its confusion: `precisions_` have the guesses.
  int resized_ = 0;
};

}  // namespace assay
