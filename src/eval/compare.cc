#include "eval/compare.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/stopwatch.h"
#include "engine/turns.h"

namespace assay {
namespace {

// Leaves out what only one side has, and differences too small to print.
std::vector<ScoreChange> GreatestChanges(const auto& own, const auto& other) {
  constexpr size_t kMostChanges = 10;
  constexpr double kLeastChange = 5e-5;
  std::multimap<std::string, double> theirs;  // Two classes may have one name. They are paired in order.
  for (const auto& one : other) theirs.emplace(one.name, one.score);
  std::vector<ScoreChange> changes;
  for (const auto& one : own) {
    const auto match = theirs.lower_bound(one.name);
    if (match == theirs.end() || match->first != one.name) continue;
    if (std::abs(one.score - match->second) >= kLeastChange)
      changes.push_back({one.name, one.score, match->second});
    theirs.erase(match);
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const ScoreChange& change) { return std::abs(change.score - change.other); });
  changes.resize(std::min(changes.size(), kMostChanges));
  return changes;
}

// Where the data set names no classes, each engine's rows have its own names. A class that the other engine
// knows under no name of ours is then ours of the same number.
auto UnderOurNames(const EvalReport& ours, const EvalReport& theirs) {
  const auto has_name = [](const EvalReport& report, const std::string& name) {
    return std::ranges::any_of(report.classes, [&](const auto& row) { return row.name == name; });
  };
  auto renamed = theirs.classes;
  for (auto& row : renamed) {
    if (has_name(ours, row.name)) continue;
    const auto own =
        std::ranges::find_if(ours.classes, [&](const auto& one) { return one.index == row.index; });
    if (own != ours.classes.end() && !has_name(theirs, own->name)) row.name = own->name;
  }
  return renamed;
}

}  // namespace

void RequireComparable(const Engine& engine, const Engine& other) {
  const std::optional<Task>& own = engine.info().task;
  const std::optional<Task>& theirs = other.info().task;
  if (!own || own == theirs) return;
  ThrowInvalid("the engine's task is {}, but the other has {}: give --against an engine for the same task",
               NameOf(*own), theirs ? Format("the task {}", NameOf(*theirs)) : "no recipe");
}

EngineComparison CompareEngines(const ScoredData& own, const ScoredData& other) {
  const EvalReport& ours = own.report();
  const EvalReport& theirs = other.report();
  const int batch = own.engine().info().batch.opt;
  const int other_batch = other.engine().info().batch.opt;
  const auto times = TimeInTurns(
      {&own.engine(), &other.engine()},
      {GenerateInputs(own.engine(), batch), GenerateInputs(other.engine(), other_batch)}, {.seconds = 1});
  return {.other = theirs,
          .classes = ours.joints.empty() ? GreatestChanges(ours.classes, UnderOurNames(ours, theirs))
                                         : GreatestChanges(ours.joints, theirs.joints),
          .samples = GreatestChanges(ours.sample_scores, theirs.sample_scores),
          .milliseconds = Percentile(times[0], 0.5) / batch,
          .other_milliseconds = Percentile(times[1], 0.5) / other_batch};
}

}  // namespace assay
