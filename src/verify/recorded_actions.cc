#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/difference.h"
#include "base/text.h"
#include "verify/policy_evidence.h"
#include "verify/rollouts.h"

namespace assay {
namespace {

struct PolicyVariant {
  std::vector<std::string> settings;  // What differs, as a recipe would say it.
  Recipe recipe;
};

// Adds to each variant a twin in which every history has the other of the two choices.
template <typename Choice>
void AddFlipped(std::string_view key, Choice History::* member, std::vector<PolicyVariant>& variants) {
  for (PolicyVariant variant : std::vector(variants)) {
    const size_t before = variant.settings.size();
    for (auto& [name, input] : variant.recipe.inputs) {
      const bool has_one_length =
          std::ranges::adjacent_find(input.terms, std::not_equal_to(), &Term::steps) == input.terms.end();
      if (input.LongestHistory() == 1 || (key == "layout" && (input.terms.size() < 2 || !has_one_length)))
        continue;
      Choice& choice = input.history.*member;
      choice = static_cast<Choice>(1 - static_cast<int>(choice));
      variant.settings.push_back(Format(R"({} = "{}" for '{}')", key, WordFor(choice), name));
    }
    if (variant.settings.size() > before) variants.push_back(std::move(variant));
  }
}

// The first is the recipe itself. `rows` are the steps that the model predicts.
std::vector<PolicyVariant> VariantsOf(const Recipe& recipe, int rows) {
  std::vector<PolicyVariant> variants = {{{}, recipe}};
  AddFlipped("order", &History::order, variants);
  AddFlipped("start", &History::start, variants);
  AddFlipped("layout", &History::layout, variants);
  const Chunking& own = recipe.outputs.begin()->second.chunking;
  for (const int skip : std::set{0, 1, own.skip}) {
    for (const int execute : std::set{1, own.execute, rows - skip}) {
      if (execute < 1 || skip + execute > rows || (skip == own.skip && execute == own.execute) ||
          (own.ensemble && execute > 1))
        continue;
      PolicyVariant& variant = variants.emplace_back(std::vector<std::string>(), recipe);
      Chunking& chunking = variant.recipe.outputs.begin()->second.chunking;
      if (std::exchange(chunking.skip, skip) != skip) variant.settings.push_back(Format("skip = {}", skip));
      if (std::exchange(chunking.execute, execute) != execute)
        variant.settings.push_back(Format("execute = {}", execute));
    }
  }
  return variants;
}

// Returns the largest difference from the recorded actions, as a share of how far those move. It stops early
// once that is above `enough`.
double ErrorOfEpisode(CheckContext& context, const Recipe& recipe, const Episode& episode,
                      const Tensor& recorded, double enough) {
  const int64_t joints = recorded.shape()[1];
  double range = std::max(0.01 * PeakOf(recorded), 1e-12);
  for (int64_t i = 0; i < recorded.size(); ++i)
    range =
        std::max<double>(range, std::abs(recorded.values<float>()[i] - recorded.values<float>()[i % joints]));

  Rollout rollout(context.model, recipe, std::bind_front(&Reference::Run, &context.reference));
  const Normalization& normalization = recipe.outputs.begin()->second.normalization;
  std::array<double, 2> errors = {
      0, episode.actions ? kInfinity : 0};  // An .npz file may have the model's own units.
  for (int64_t step = 0; step < recorded.shape()[0] && std::ranges::min(errors) <= enough; ++step) {
    const std::span<const float> right = ValuesOfStep(recorded, step);
    for (size_t joint = 0; const float value : rollout.Step(episode, step)) {
      const size_t own = ModelJoint(recipe, joint);
      errors[0] = std::max(errors[0], std::abs(value - right[joint++]) / range);
      errors[1] = std::max(errors[1], std::abs(normalization.Apply(value, own) - right[own]) / range);
    }
  }
  return std::ranges::min(errors);
}

Findings AgainstEpisode(CheckContext& context, const Episode& episode) {
  constexpr double kSame = 1e-2;  // A log may have few digits, or come from another device.
  constexpr int64_t kMostSteps = 200;
  const Recipe& recipe = context.model.recipe.value();
  const std::optional<Tensor>& all = episode.actions ? episode.actions : episode.answers;
  if (!all ||
      (HasFeed(recipe, Feed::kNoise) &&
       episode.tensors.size() == DescribePolicy(recipe, context.model.signature.inputs, {}).tensors.size()))
    return {};
  const auto& [name, output] = *recipe.outputs.begin();
  const Graph& graph = context.model.fixed;
  const int64_t steps = std::min({all->shape()[0], episode.steps, kMostSteps,
                                  AffordableRuns(graph, kMostSteps) * output.chunking.execute});
  const Tensor recorded = all->Rows(0, steps);
  if (steps == 0 || !AllFinite(recorded.values<float>()))
    return {
        Fail("the recorded actions of '{}' are missing, or not finite", episode.name.filename().string())};

  const double error = ErrorOfEpisode(context, recipe, episode, recorded, kInfinity);
  const std::string what = Format("the recorded actions of '{}' over {}", episode.name.filename().string(),
                                  Counted(steps, "step"));
  // Another start shows only in the first steps, and perhaps faintly.
  for (const auto& [settings, variant] : VariantsOf(
           recipe, static_cast<int>(ElementCount(graph.ShapeOf(graph.Find(name))) / CountJoints(recipe)))) {
    const double limit = std::min(kSame, error / 10);
    if (settings.empty() || error <= kSame / 10 ||
        ErrorOfEpisode(context, variant, episode, recorded, limit) > limit)
      continue;
    return {Fail("the policy is off from {} by {:.2g} of their range, but it gives them with {}: set that in "
                 "the recipe",
                 what, error, Join(settings, " and "))
                .About(name)};
  }
  if (error <= kSame) return {Pass("the recipe gives {}, within {:.1e} of their range", what, error)};
  if (episode.actions)
    return {
        Skip("the policy is off from {} by {:.2g} of their range, with any order of history. That is usual "
             "for a person's demonstration, which then proves nothing of the recipe",
             what, error)};
  return {Fail("the policy is off from {} by {:.2g} of their range, and no other order, start, layout or "
               "first row explains it: check the terms, the scales and the joints' order",
               what, error)
              .About(name)};
}

// Rows that follow each other in time hold the same steps, moved by one place.
Findings AgainstWholeHistories(const Recipe& recipe, const std::filesystem::path& file) {
  Findings findings;
  std::optional<NamedTensors> arrays;
  for (const auto& [name, input] : recipe.inputs) {
    if (!input.terms.empty() || input.history.steps == 1) continue;
    if (!arrays) arrays = ReadNpz(file);
    const Tensor rows = arrays->at(name).As(DataType::kFloat32);
    std::array<int64_t, 2> fits{};  // By HistoryOrder.
    for (int64_t row = 1; rows.shape().size() > 1 && row < rows.shape()[0]; ++row) {
      const std::span<const float> before = ValuesOfStep(rows, row - 1);
      const std::span<const float> after = ValuesOfStep(rows, row);
      const size_t kept = before.size() - (before.size() / input.history.steps);
      fits[0] += std::ranges::equal(before.last(kept), after.first(kept)) ? 1 : 0;
      fits[1] += std::ranges::equal(before.first(kept), after.last(kept)) ? 1 : 0;
    }
    const auto own = static_cast<size_t>(input.history.order);
    if (fits[1 - own] > (2 * fits[own]) + 1)
      findings.push_back(
          Fail(
              R"(from row to row, the samples' '{}' moves as a history with order = "{}" does: set that in the recipe)",
              name, WordFor(static_cast<HistoryOrder>(1 - own)))
              .About(name));
  }
  return findings;
}

}  // namespace

Findings CheckAgainstRecording(CheckContext& context) {
  const Samples& samples = context.samples;
  if (samples.episodes) return AgainstEpisode(context, samples.episodes->episodes()[0]);
  return samples.arrays.empty() ? Findings()
                                : AgainstWholeHistories(context.model.recipe.value(), samples.arrays);
}

}  // namespace assay
