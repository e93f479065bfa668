#include "assay/bench.h"

#include <ctime>
#include <thread>

#include "base/difference.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "engine/generate.h"
#include "engine/latency.h"
#include "engine/sizes.h"
#include "engine/turns.h"
#include "recipe/recipe.h"

namespace assay {
namespace {

constexpr int kFewestRuns = 3;

// Calls `run` as often as the options say.
template <typename Run>
void Repeat(const BenchOptions& options, const Run& run) {
  const Stopwatch stopwatch;
  const int least = options.runs > 0 ? options.runs : kFewestRuns;
  for (int done = 0; done < least || (options.runs == 0 && stopwatch.milliseconds() < options.seconds * 1000);
       ++done)
    run();
}

std::vector<StepTime> MedianSteps(const Engine& engine, const NamedTensors& inputs,
                                  const BenchOptions& options) {
  std::vector<StepTime> steps;
  if (!options.layers) return steps;
  std::vector<std::vector<double>> times;
  Repeat(options, [&] {
    steps = engine.Profile(inputs);
    times.resize(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) times[i].push_back(steps[i].milliseconds);
  });
  for (size_t i = 0; i < steps.size(); ++i) steps[i].milliseconds = Percentile(times[i], 0.5);
  return steps;
}

// Worker threads spin for a while after a run, and would take cores from the engine that is timed next.
void WaitUntilIdle() {
  for (int naps = 0; naps < 100; ++naps) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

// Appends the milliseconds of each run to `times`, after a warm-up.
void Time(const Engine& engine, const NamedTensors& inputs, const BenchOptions& options,
          std::vector<double>& times) {
  // The first run plans and touches its memory. A tenth of a second more lets the clock speed settle.
  if (times.empty()) engine.Run(inputs);
  for (const Stopwatch warm_up; times.empty() && options.runs == 0 && warm_up.milliseconds() < 100;)
    engine.Run(inputs);
  Repeat(options, [&] {
    const Stopwatch stopwatch;
    engine.Run(inputs);
    times.push_back(stopwatch.milliseconds());
  });
}

int BatchToTime(const Engine& engine, const BenchOptions& options) {
  if (options.runs < 0 || !(options.seconds >= 0))
    ThrowInvalid("the runs and the seconds to time must not be negative");
  return options.batch == 0 ? engine.info().batch.opt : options.batch;
}

std::vector<TensorInfo> InputsAtSize(const EngineInfo& info, Size size) {
  std::vector<std::string> sizes;
  for (const SizeInfo& one : info.sizes) {
    if (one.size == size) return one.inputs;
    sizes.push_back(SizeText(one.size));
  }
  if (sizes.empty()) ThrowInvalid("the engine has only one size: leave out --size");
  ThrowInvalid("the engine has no size {}: give {}", SizeText(size), Join(sizes, " or "));
}

BenchReport ReportOf(int batch, const std::vector<double>& times, std::vector<StepTime> layers = {}) {
  return {batch, static_cast<int>(times.size()), LatencyOf(times),
          static_cast<double>(MemoryOfProcess("VmHWM")) / (1 << 20), std::move(layers)};
}

}  // namespace

NamedTensors GenerateInputs(const Engine& engine, int batch, std::optional<Size> size) {
  const EngineInfo& info = engine.info();
  if (batch < info.batch.min || batch > info.batch.max) {
    ThrowInvalid("a batch of {} is outside the engine's profile, {} to {}: build it with another --batch",
                 batch, info.batch.min, info.batch.max);
  }
  std::vector<TensorInfo> inputs = size ? InputsAtSize(info, *size) : info.inputs;
  for (TensorInfo& input : inputs) {
    if (!input.shape.empty() && input.shape[0] == kOpen) input.shape[0] = batch;
  }
  if (info.recipe.empty()) return GenerateTensors(inputs, nullptr, 0);
  const Recipe recipe = ParseRecipe(info.recipe, "the engine's recipe");
  return GenerateTensors(inputs, &recipe, 0);
}

BenchReport Bench(const Engine& engine, const BenchOptions& options) {
  const int batch = BatchToTime(engine, options);
  const NamedTensors inputs = GenerateInputs(engine, batch, options.size);
  std::vector<double> times;
  Time(engine, inputs, options, times);
  return ReportOf(batch, times, MedianSteps(engine, inputs, options));
}

std::array<std::vector<double>, 2> TimeInTurns(std::array<const Engine*, 2> engines,
                                               const std::array<NamedTensors, 2>& inputs,
                                               const BenchOptions& options) {
  constexpr int kTurns = 5;
  std::array<std::vector<double>, 2> times;
  for (int turn = 0; turn < kTurns; ++turn) {
    const BenchOptions share = {.seconds = options.seconds / kTurns, .runs = (options.runs + turn) / kTurns};
    for (size_t side = 0; side < times.size() && (share.runs > 0 || options.runs == 0); ++side) {
      WaitUntilIdle();
      Time(*engines[side], inputs[side], share, times[side]);
    }
  }
  return times;
}

BenchComparison BenchInTurns(const Engine& engine, const Engine& other, const BenchOptions& options) {
  const int batch = BatchToTime(engine, options);
  const NamedTensors inputs = GenerateInputs(engine, batch, options.size);
  const auto times = TimeInTurns({&engine, &other}, {inputs, inputs}, options);
  BenchComparison comparison = {ReportOf(batch, times[0], MedianSteps(engine, inputs, options)),
                                ReportOf(batch, times[1])};
  const NamedTensors actual = engine.Run(inputs);
  for (const auto& [name, expected] : other.Run(inputs)) {
    if (!actual.contains(name)) ThrowInvalid("only one of the two engines has the output '{}'", name);
    const double difference = LargestDifference(expected, actual.at(name));
    if (difference > 0)
      comparison.difference = std::max(comparison.difference, difference / PeakOf(expected));
  }
  return comparison;
}

}  // namespace assay
