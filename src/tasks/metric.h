// A task's metrics, gathered a picture at a time.
#pragma once

#include "assay/eval.h"
#include "tasks/detect/average_precision.h"

namespace assay {

inline constexpr float kEvalConfidence = 0.001F;

class Scorer {
 public:
  Scorer(Task task, Classes classes) : task_(task), classes_(std::move(classes)) {}

  RunOptions options() const;
  // Returns the picture's own score: the probability of its class, its mAP or its Dice.
  double Add(const Labelled& truth, const Result& result);
  EvalReport Report() const;

 private:
  struct Mean {
    double sum = 0;
    int count = 0;

    void Add(double value) { *this = {sum + value, count + 1}; }
    double value() const { return sum / count; }
  };

  double AddClass(const Labelled& truth, const Result& result);
  double AddBoxes(const Labelled& truth, const Result& result);
  double AddMask(const Labelled& truth, const Result& result);

  Task task_;
  Classes classes_;
  std::map<std::string, Mean> metrics_;
  std::map<int, Mean> by_class_;
  std::map<int, int> offsets_;  // How often the best class is that far from the true one.
  AveragePrecision precision_;
  std::vector<NamedScore> samples_;
};

}  // namespace assay
