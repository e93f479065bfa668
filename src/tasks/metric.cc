#include "tasks/scoring.h"

#include <algorithm>

#include "base/error.h"
#include "tasks/scores.h"

namespace assay {

bool IsPerfectScore(double score, bool is_error) {
  // An error has the user's units, so a small one may matter.
  return is_error ? score == 0 : score >= 0.99995;
}

std::vector<NamedScore> Worst(std::vector<NamedScore> scores, bool is_error) {
  std::erase_if(scores, [&](const NamedScore& one) { return IsPerfectScore(one.score, is_error); });
  std::ranges::stable_sort(scores, {},
                           [&](const NamedScore& one) { return is_error ? -one.score : one.score; });
  scores.resize(std::min<size_t>(scores.size(), 5));
  return scores;
}

std::vector<NamedScore> Worst(std::span<const SampleScore> samples, bool is_error) {
  std::vector<NamedScore> scores;
  for (const SampleScore& sample : samples) {
    if (!sample.is_perfect) scores.push_back({sample.name, sample.score});
  }
  return Worst(std::move(scores), is_error);
}

double Metric::Add(const Labelled& truth, const Result& result) {
  const double score = Score(truth, result);
  samples_.push_back({truth.picture, score, IsPerfect(truth, result, score)});
  return score;
}

Illustration Metric::Illustrate(const Labelled& /*truth*/, const Result& result, const Picture& picture,
                                std::span<const std::string> /*labels*/) const {
  return {picture, DrawResult(picture, result)};
}

EvalReport Metric::Report(std::span<const std::string> labels, const RunOptions& options) const {
  EvalReport report = {.samples = static_cast<int>(samples_.size()), .sample_scores = samples_};
  for (const auto& [name, mean] : metrics_) report.metrics[name] = mean.value();
  std::map<int, double> by_class;
  for (const auto& [index, mean] : by_class_) by_class[index] = mean.value();
  Finish(report, by_class);
  if (options.confidence) report.settings += Format(", above a confidence of {}", *options.confidence);
  for (const auto& [index, score] : by_class) report.worst_classes.push_back({LabelOf(labels, index), score});
  report.worst_classes = Worst(report.worst_classes);
  report.worst_samples = Worst(report.sample_scores);
  for (ClassMetrics& row : report.classes) row.name = LabelOf(labels, row.index);
  for (Confusion& cell : report.confusion) {
    if (cell.truth != kNoClass) cell.truth_name = LabelOf(labels, cell.truth);
    if (cell.found != kNoClass) cell.found_name = LabelOf(labels, cell.found);
  }

  int all = 0;
  for (const auto& [offset, count] : offsets_) all += count;
  for (const int offset : {-1, 1}) {
    const int shifted = offsets_.contains(offset) ? offsets_.at(offset) : 0;
    if (shifted < 3 || 3 * shifted < all || shifted <= 3 * (offsets_.contains(0) ? offsets_.at(0) : 0))
      continue;
    report.warnings.push_back(
        Format("in {} cases of {}, the engine's class is one {} the label: the classes are probably off by "
               "one, as when only one side counts a background",
               shifted, all, offset > 0 ? "above" : "below"));
  }
  return report;
}

}  // namespace assay
