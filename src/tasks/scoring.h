// How a task's results are compared with the source model's, by the gate, and with labels, by `assay eval`.
#pragma once

#include "assay/eval.h"
#include "datasets/data_set.h"
#include "tasks/task.h"

namespace assay {

struct Mean {
  double sum = 0;
  double weight = 0;

  void Add(double value, double its_weight = 1) { *this = {sum + (its_weight * value), weight + its_weight}; }
  double value() const { return sum / weight; }
};

// Whether it is the best possible, to the four decimals that are printed.
bool IsPerfectScore(double score, bool is_error = false);

// Returns the five lowest scores, or the five highest errors, worst first. Perfect ones are left out.
std::vector<NamedScore> Worst(std::vector<NamedScore> scores, bool is_error = false);
std::vector<NamedScore> Worst(std::span<const SampleScore> samples, bool is_error = false);

// A picture's labels and its result, drawn to be seen side by side.
struct Illustration {
  Picture truth;
  Picture result;
  std::string note;  // What went wrong: "2 found, 1 missed".
};

// A task's metrics over a labelled data set, gathered one picture at a time.
class Metric {
 public:
  virtual ~Metric() = default;

  // Returns the picture's own score, from 0 to 1, such as the probability of its class.
  double Add(const Labelled& truth, const Result& result);
  // Its `settings` continue a sentence that names the data set's format. `options` are those of the runs.
  EvalReport Report(std::span<const std::string> labels, const RunOptions& options = {}) const;
  // `truth` has been added, and `result` is the engine's for `picture`.
  virtual Illustration Illustrate(const Labelled& truth, const Result& result, const Picture& picture,
                                  std::span<const std::string> labels) const;

 protected:
  // Adds the picture to the members below, and returns its own score.
  virtual double Score(const Labelled& truth, const Result& result) = 0;
  // Whether the picture is kept from the list of the worst. `score` is what Score returned.
  virtual bool IsPerfect(const Labelled& /*truth*/, const Result& /*result*/, double score) const {
    return IsPerfectScore(score);
  }
  // Sets the report's `settings`, and any metric or class score that is no mean over pictures. A task with
  // classes also calls ExplainClasses (tasks/class_tally.h).
  virtual void Finish(EvalReport& /*report*/, std::map<int, double>& /*by_class*/) const {}

  std::map<std::string, Mean> metrics_;
  std::map<int, Mean> by_class_;
  std::map<int, int> offsets_;  // How often the predicted class index is that far from the true one.

 private:
  std::vector<SampleScore> samples_;
};

struct Distance {
  double value = 0;
  std::string what;  // "the score of 'cat' is 0.7, not 0.9"
};

struct ScoringTraits {
  std::string_view results;  // What messages call the results: "masks".
  // What messages call the value that Metric::Add returns: "Dice". Empty if one picture alone has no score.
  std::string_view sample_score;
  std::string_view data_formats;  // The labels that ReadDataSet takes, for the error when there are none.
  double fp16_distance = 2e-2;    // The greatest Distance that FP16 may cause.
  RunOptions options = {.top = kAllClasses};  // They keep all the results that the metric needs.
};

class TaskScorer {
 public:
  virtual ~TaskScorer() = default;

  virtual ScoringTraits traits() const = 0;

  // Both take one sample of the outputs that the recipe names, as floats.
  // Measures how far apart the two results are, in a way that ties and thresholds do not disturb.
  virtual Distance Compare(const Recipe& bound, const NamedTensors& expected,
                           const NamedTensors& actual) const = 0;
  // Estimates, without labels, the accuracy that is lost, from 0 to 1. verify/differences.h says what that
  // must be like.
  virtual void AddDrop(const Recipe& bound, const NamedTensors& expected, const NamedTensors& actual,
                       Mean& drop) const = 0;

  // Returns the number of classes that the shape of the model's only output shows, or 0 if it shows none.
  virtual int CountClasses(const Recipe& bound, const Shape& output) const = 0;
  // Tries each reader of src/datasets whose labels suit the task. Returns no items if none finds any.
  virtual DataSet ReadDataSet(const std::filesystem::path& path, const Classes& classes) const = 0;
  virtual std::unique_ptr<Metric> NewMetric(const Recipe& bound) const = 0;
};

// The functions below take a bound recipe whose task has a scorer.

// Returns one row of each output that the recipe names, as floats.
NamedTensors RowOf(const Recipe& recipe, const NamedTensors& outputs, int64_t row);

// Decodes the first row, for a picture that is the network's input itself.
Result DecodeAtInputSize(const Recipe& recipe, const NamedTensors& outputs, const RunOptions& options = {});

// Returns the greatest distance in any row. Throws for values that cannot be decoded.
Distance ResultDistance(const Recipe& recipe, const NamedTensors& expected, const NamedTensors& actual);

// Returns the recipe's labels, and the number of classes if they or the model's outputs show it.
Classes ClassesOf(const Recipe& recipe, std::span<const TensorInfo> outputs);

}  // namespace assay
