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

// Adds the other ways to play the `rows` steps that the model predicts. Each try costs a run or two, so a
// heavy model gets only the likeliest.
void AddChunkings(const Recipe& recipe, int rows, bool is_light, std::vector<PolicyVariant>& variants) {
  constexpr float kUsualEnsemble = 0.01F;
  const Chunking& own = recipe.outputs.begin()->second.chunking;
  const auto add = [&](const Chunking& other) {
    std::vector<std::string> settings;
    if (other.skip != own.skip) settings.push_back(Format("skip = {}", other.skip));
    if (other.execute != own.execute) settings.push_back(Format("execute = {}", other.execute));
    if (other.ensemble != own.ensemble)
      settings.push_back(other.ensemble ? Format("ensemble = {}", *other.ensemble) : "no ensemble");
    if (other.in_background && !own.in_background) settings.emplace_back("background = true");
    if (settings.empty()) return;
    variants.emplace_back(settings, recipe).recipe.outputs.begin()->second.chunking = other;
  };
  for (const int skip : std::set{0, 1, own.skip}) {
    for (int execute = 1; skip + execute <= rows; ++execute) {
      if (is_light || execute == 1 || execute == own.execute || skip + execute == rows)
        add({.skip = skip, .execute = execute});
    }
    if (skip + 1 < rows) add({.skip = skip, .ensemble = own.ensemble.value_or(kUsualEnsemble)});
  }
  if (!own.ensemble && !HasFeed(recipe, Feed::kState) && own.skip + own.execute < rows)
    add({.skip = own.skip, .execute = own.execute, .in_background = true});
}

std::vector<PolicyVariant> VariantsOf(const Recipe& recipe, const Graph& graph) {
  std::vector<PolicyVariant> variants = {{{}, recipe}};
  AddFlipped("order", &History::order, variants);
  AddFlipped("start", &History::start, variants);
  AddFlipped("layout", &History::layout, variants);
  variants.erase(variants.begin());
  const int64_t rows =
      ElementCount(graph.ShapeOf(graph.Find(recipe.outputs.begin()->first))) / CountJoints(recipe);
  AddChunkings(recipe, static_cast<int>(rows), AffordableRuns(graph, 2 * rows) >= 2 * rows, variants);
  return variants;
}

// Returns how far each joint moves. Joints may differ in their units. One that hardly moves is held to a
// share of the typical range, since its own is the log's rounding.
std::vector<double> RangesOf(const Tensor& recorded) {
  const std::span<const float> values = recorded.values<float>();
  std::vector<double> ranges(recorded.shape()[1], 1e-12);
  for (size_t i = 0; i < values.size(); ++i) {
    double& range = ranges[i % ranges.size()];
    range = std::max<double>(
        {range, std::abs(values[i] - values[i % ranges.size()]), 0.01 * std::abs(values[i])});
  }
  std::vector<double> moving;
  std::ranges::copy_if(ranges, std::back_inserter(moving), [](double range) { return range > 1e-12; });
  std::ranges::sort(moving);
  const double least = moving.empty() ? 0 : moving[(moving.size() - 1) / 2] / 2;
  for (double& range : ranges) range = std::max(range, least);
  return ranges;
}

// The largest difference from the recorded actions, as a share of that joint's range.
struct EpisodeError {
  double as_robot = 0;
  double as_model = 0;  // If the recording is in the model's own units and order, as an .npz file may be.

  double least() const { return std::min(as_robot, as_model); }
};

// It stops early once the error is above `enough`.
EpisodeError ErrorOfEpisode(CheckContext& context, const Recipe& recipe, const Episode& episode,
                            const Tensor& recorded, double enough) {
  const std::vector<double> ranges = RangesOf(recorded);
  Rollout rollout(context.model, recipe, std::bind_front(&Reference::Run, &context.reference));
  const Normalization& normalization = recipe.outputs.begin()->second.normalization;
  EpisodeError error = {.as_model = episode.actions ? kInfinity : 0};
  for (int64_t step = 0; step < recorded.shape()[0] && error.least() <= enough; ++step) {
    const std::span<const float> right = ValuesOfStep(recorded, step);
    for (size_t joint = 0; const float value : rollout.Step(episode, step)) {
      const size_t own = ModelJoint(recipe, joint);
      error.as_robot = std::max(error.as_robot, std::abs(value - right[joint]) / ranges[joint]);
      error.as_model =
          std::max(error.as_model, std::abs(normalization.Apply(value, own) - right[own]) / ranges[own]);
      ++joint;
    }
  }
  return error;
}

Findings AgainstEpisode(CheckContext& context, const Episode& episode) {
  constexpr double kSame = 1e-2;  // A log may have few digits, or come from another device.
  constexpr int64_t kMostSteps = 200;
  Recipe recipe = context.model.recipe.value();
  const std::optional<Tensor>& all = episode.actions ? episode.actions : episode.answers;
  if (!all ||
      (HasFeed(recipe, Feed::kNoise) &&
       episode.tensors.size() == DescribePolicy(recipe, context.model.signature.inputs, {}).tensors.size()))
    return {};
  auto& [name, output] = *recipe.outputs.begin();
  const Graph& graph = context.model.fixed;
  const int64_t steps = std::min({all->shape()[0], episode.steps, kMostSteps,
                                  AffordableRuns(graph, kMostSteps) * output.chunking.execute});
  const Tensor recorded = all->Rows(0, steps);
  if (steps == 0 || !AllFinite(recorded.values<float>()))
    return {
        Fail("the recorded actions of '{}' are missing, or not finite", episode.name.filename().string())};

  std::string what = Format("the recorded actions of '{}' over {}", episode.name.filename().string(),
                            Counted(steps, "step"));
  EpisodeError found = ErrorOfEpisode(context, recipe, episode, recorded, kInfinity);
  // The controller that was recorded may have waited for each chunk.
  if (found.least() > kSame && std::exchange(output.chunking.in_background, false)) {
    found = ErrorOfEpisode(context, recipe, episode, recorded, kInfinity);
    what += ", without background chunks";
  }
  const double error = found.least();
  // Another start shows only in the first steps, and perhaps faintly.
  const double limit = std::min(kSame, error / 10);
  for (const auto& [settings, variant] :
       error <= kSame / 10 ? std::vector<PolicyVariant>() : VariantsOf(recipe, graph)) {
    if (ErrorOfEpisode(context, variant, episode, recorded, limit).least() > limit) continue;
    return {Fail("the policy is off from {} by {:.2g} of their range, but it gives them with {}: set that in "
                 "the recipe",
                 what, error, Join(settings, " and "))
                .About(name)};
  }
  if (found.as_robot <= kSame)
    return {Pass("the source model with this recipe gives {}, within {:.1e} of their range", what,
                 found.as_robot)};
  if (error <= kSame)
    return {
        Warn("{} are the model's own outputs, so they prove the recipe's inputs, but not its action's mean, "
             "std or joint_order: to prove those, record what the robot is sent",
             what)};
  if (episode.actions)
    return {
        Skip("the policy is off from {} by {:.2g} of their range, with any order of history. That is usual "
             "for a person's demonstration, which then proves nothing of the recipe",
             what, error)};
  return {Fail("the policy is off from {} by {:.2g} of their range, and no other order, start, layout or "
               "chunking explains it: check the terms, the scales and the joints' order.\nThe recording must "
               "start at the controller's reset, and keep three decimals or more.",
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
