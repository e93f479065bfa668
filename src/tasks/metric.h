// A task's metrics over a labelled data set, gathered one picture at a time.
#pragma once

#include "assay/eval.h"
#include "datasets/data_set.h"

namespace assay {

struct Mean {
  double sum = 0;
  double weight = 0;

  void Add(double value, double its_weight = 1) { *this = {sum + (its_weight * value), weight + its_weight}; }
  double value() const { return sum / weight; }
};

class Metric {
 public:
  virtual ~Metric() = default;

  // Returns the picture's own score, from 0 to 1, such as the probability of its class.
  double Add(const Labelled& truth, const Result& result);
  // Its `settings` continue a sentence that names the data set's format.
  EvalReport Report(std::span<const std::string> labels) const;

 protected:
  // Adds the picture to the members below, and returns its own score.
  virtual double Score(const Labelled& truth, const Result& result) = 0;
  // Sets the report's `settings`, and any metric or class score that is no mean over pictures.
  virtual void Finish(EvalReport& /*report*/, std::map<int, double>& /*by_class*/) const {}

  std::map<std::string, Mean> metrics_;
  std::map<int, Mean> by_class_;
  std::map<int, int> offsets_;  // How often the predicted class index is that far from the true one.

 private:
  std::vector<NamedScore> samples_;
};

}  // namespace assay
