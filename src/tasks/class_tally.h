// Precision, recall and F1 for each class, from a count of right and wrong results.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "assay/eval.h"

namespace assay {

struct Guess {
  float confidence = 0;
  bool is_right = false;
};

struct ClassGuesses {
  int64_t labels = 0;
  std::vector<Guess> guesses;
};

struct ClassTally {
  std::map<std::pair<int, int>, int64_t> confusion;  // By the true class, and then the class found.
  std::map<int, ClassGuesses> ranked;                // Empty where results have no confidence.

  // For a task that gives each picture exactly one class.
  void AddChoice(int truth, int found, float confidence);
};

// kAll takes precision and recall from the confusion matrix. kAtBestConfidence counts only the guesses above
// the one confidence that gives the best mean F1.
enum class CountedResults : uint8_t { kAll, kAtBestConfidence };

// Sets the report's `confusion` and `best_confidence`, and adds a row to `classes` for each key of `scores`.
// The names are left to the caller.
void ExplainClasses(const ClassTally& tally, const std::map<int, double>& scores, CountedResults counted,
                    EvalReport& report);

}  // namespace assay
