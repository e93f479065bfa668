#include "tasks/class_tally.h"

#include <algorithm>

namespace assay {
namespace {

constexpr int kConfidenceSteps = 1000;

struct Hits {
  int64_t right = 0;
  int64_t found = 0;
  int64_t labels = 0;

  static double Share(int64_t part, int64_t all) {
    return all > 0 ? static_cast<double>(part) / static_cast<double>(all) : 0;
  }
  double precision() const { return Share(right, found); }
  double recall() const { return Share(right, labels); }
  double f1() const { return Share(2 * right, found + labels); }
};

double ConfidenceAt(int step) { return static_cast<double>(step) / kConfidenceSteps; }

// Returns the hits above each step's confidence, from 0 to 1. The guesses are best first.
std::vector<Hits> HitsByConfidence(const ClassGuesses& sorted) {
  std::vector<Hits> steps(kConfidenceSteps + 1);
  Hits hits = {.labels = sorted.labels};
  for (int step = kConfidenceSteps; step >= 0; --step) {
    const auto least = static_cast<float>(ConfidenceAt(step));
    while (hits.found < std::ssize(sorted.guesses) && sorted.guesses[hits.found].confidence > least)
      hits.right += sorted.guesses[hits.found++].is_right ? 1 : 0;
    steps[step] = hits;
  }
  return steps;
}

// Of equal steps it takes the highest, since a lower one may lie below the confidence that the engine ran at.
std::optional<int> BestStep(const std::vector<double>& f1) {
  const auto best = std::max_element(f1.rbegin(), f1.rend());
  return *best > 0 ? std::optional(static_cast<int>(f1.rend() - best) - 1) : std::nullopt;
}

// As COCO interpolates it: the best precision at each recall or a greater one.
std::vector<double> PrecisionByRecall(const ClassGuesses& sorted) {
  std::vector<double> curve(kCurvePoints);
  Hits hits = {.labels = sorted.labels};
  int reached = 0;
  for (const Guess& guess : sorted.guesses) {
    ++hits.found;
    if (!guess.is_right) continue;
    ++hits.right;
    while (reached + 1 < kCurvePoints && (reached + 1) * (1.0 / (kCurvePoints - 1)) <= hits.recall())
      ++reached;
    curve[reached] = std::max(curve[reached], hits.precision());
  }
  for (int point = kCurvePoints - 1; point > 0; --point)
    curve[point - 1] = std::max(curve[point - 1], curve[point]);
  return curve;
}

// Gives the row its curves and its best confidence, and adds its F1 at each step to `total_f1`.
std::vector<Hits> AddCurves(ClassGuesses own, ClassMetrics& row, std::vector<double>& total_f1) {
  std::ranges::stable_sort(own.guesses, std::greater(), &Guess::confidence);
  std::vector<Hits> steps = HitsByConfidence(own);
  std::vector<double> f1(steps.size());
  for (size_t step = 0; step < steps.size(); ++step) {
    f1[step] = steps[step].f1();
    total_f1[step] += f1[step];
    if (step % (kConfidenceSteps / (kCurvePoints - 1)) == 0) row.f1_by_confidence.push_back(f1[step]);
  }
  row.precision_by_recall = PrecisionByRecall(own);
  if (const std::optional<int> best = BestStep(f1)) {
    row.best_confidence = ConfidenceAt(*best);
    row.best_f1 = f1[*best];
  }
  return steps;
}

}  // namespace

void ClassTally::AddChoice(int truth, int found, float confidence) {
  ++confusion[{truth, found}];
  ++ranked[truth].labels;
  ranked[found].guesses.push_back({confidence, found == truth});
}

void ExplainClasses(const ClassTally& tally, const std::map<int, double>& scores, CountedResults counted,
                    EvalReport& report) {
  std::map<int, Hits> hits;
  for (const auto& [cell, count] : tally.confusion) {
    const auto [truth, found] = cell;
    report.confusion.push_back({.truth = truth, .found = found, .count = count});
    hits[truth].labels += count;
    hits[found].found += count;
    if (truth == found) hits[truth].right += count;
  }
  std::vector<double> total_f1(kConfidenceSteps + 1);
  std::map<int, std::vector<Hits>> steps;
  for (const auto& [index, score] : scores) {
    ClassMetrics& row = report.classes.emplace_back(ClassMetrics{.index = index, .score = score});
    if (!tally.ranked.contains(index)) continue;
    std::vector<Hits> own = AddCurves(tally.ranked.at(index), row, total_f1);
    if (counted == CountedResults::kAtBestConfidence) steps[index] = std::move(own);
  }
  const std::optional<int> best = BestStep(total_f1);
  if (best) report.best_confidence = ConfidenceAt(*best);
  for (ClassMetrics& row : report.classes) {
    const Hits own = steps.contains(row.index) ? steps[row.index][best.value_or(0)] : hits[row.index];
    row.count = own.labels;
    row.precision = own.precision();
    row.recall = own.recall();
    row.f1 = own.f1();
  }
}

}  // namespace assay
