// BenchPaced.
#include <algorithm>
#include <chrono>
#include <thread>

#include "assay/bench.h"
#include "assay/policy.h"
#include "base/error.h"
#include "base/stopwatch.h"
#include "engine/generate.h"
#include "engine/latency.h"
#include "recipe/recipe.h"

namespace assay {
namespace {

// `step` returns whether it waited for the model.
PacedReport Pace(const PacedOptions& options, const std::function<bool()>& step) {
  using Clock = std::chrono::steady_clock;
  const auto period =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(1 / options.rate));
  PacedReport report = {.steps = options.steps};
  std::vector<double> times;
  times.reserve(options.steps);
  const Stopwatch first;
  step();
  report.first_ms = first.milliseconds();
  for (Clock::time_point due = Clock::now() + period; std::ssize(times) + 1 < options.steps;) {
    std::this_thread::sleep_until(due);
    const Stopwatch stopwatch;
    if (step()) ++report.waited;
    times.push_back(stopwatch.milliseconds());
    due += period;
    // A robot does not hurry through the steps that it has missed.
    if (const Clock::time_point now = Clock::now(); now > due) {
      ++report.missed;
      due = now;
    }
  }
  const auto worst = std::ranges::max_element(times);
  report.worst_ms = *worst;
  report.worst_step = static_cast<int>(worst - times.begin()) + 1;
  report.latency_ms = LatencyOf(times);
  return report;
}

PacedReport PacePolicy(const Engine& engine, const Recipe& recipe, const PacedOptions& options) {
  Policy policy(engine, {.background = options.background});
  std::vector<Picture> pictures;
  for (const auto& [camera, frames] : recipe.cameras) {
    const Size size = recipe.inputs.at(frames[0]).picture.size.value_or(Size{});
    pictures.push_back(GeneratePicture(size.width, size.height, 0));
  }
  std::vector<NamedPicture> named;
  for (size_t i = 0; i < pictures.size(); ++i) named.push_back({policy.cameras()[i], pictures[i]});
  NamedTensors tensors = GenerateTensors(policy.tensors(), nullptr, 0);
  std::vector<NamedValues> values;
  for (auto& [name, tensor] : tensors) {
    tensor = tensor.As(DataType::kFloat32);
    values.push_back({name, tensor.values<float>()});
  }
  std::vector<float> action(policy.action_size());
  return Pace(options, [&] { return policy.Step({named, values}, action).has_waited; });
}

}  // namespace

PacedReport BenchPaced(const Engine& engine, const PacedOptions& options) {
  constexpr int kMostSteps = 100'000'000;
  if (!(options.rate >= 0.01 && options.rate <= 1e6))
    ThrowInvalid("the rate must be from 0.01 to a million steps a second, not {}", options.rate);
  if (options.steps < 2 || options.steps > kMostSteps)
    ThrowInvalid("pacing takes from 2 to {} steps, not {}: change the time, or the runs", kMostSteps,
                 options.steps);
  const EngineInfo& info = engine.info();
  if (TraitsOf(info).has_state) return PacePolicy(engine, ParseRecipe(info.recipe, "its recipe"), options);
  if (options.background.value_or(false))
    ThrowInvalid("only a policy computes in the background, and this engine is none");
  const NamedTensors inputs = GenerateInputs(engine, info.batch.opt);
  return Pace(options, [&] { return !engine.Run(inputs).empty(); });
}

}  // namespace assay
