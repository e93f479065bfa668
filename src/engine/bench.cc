#include "assay/bench.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "engine/generate.h"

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
  std::vector<std::vector<double>> times;
  Repeat(options, [&] {
    steps = engine.Profile(inputs);
    times.resize(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) times[i].push_back(steps[i].milliseconds);
  });
  for (size_t i = 0; i < steps.size(); ++i) steps[i].milliseconds = Percentile(times[i], 0.5);
  return steps;
}

}  // namespace

NamedTensors GenerateInputs(const Engine& engine, int batch) {
  const EngineInfo& info = engine.info();
  if (batch < info.batch.min || batch > info.batch.max) {
    ThrowInvalid("a batch of {} is outside the engine's profile, {} to {}: build it with another --batch",
                 batch, info.batch.min, info.batch.max);
  }
  std::vector<TensorInfo> inputs = info.inputs;
  for (TensorInfo& input : inputs) {
    if (!input.shape.empty() && input.shape[0] == kOpen) input.shape[0] = batch;
  }
  if (info.recipe.empty()) return GenerateTensors(inputs, nullptr, 0);
  const Recipe recipe = ParseRecipe(info.recipe, "the engine's recipe");
  return GenerateTensors(inputs, &recipe, 0);
}

BenchReport Bench(const Engine& engine, const BenchOptions& options) {
  if (options.runs < 0 || !(options.seconds >= 0))
    ThrowInvalid("the runs and the seconds to time must not be negative");
  BenchReport report = {.batch = options.batch == 0 ? engine.info().batch.opt : options.batch};
  const NamedTensors inputs = GenerateInputs(engine, report.batch);

  // The first run plans and touches its memory. A tenth of a second more lets the clock speed settle.
  engine.Run(inputs);
  for (const Stopwatch warm_up; options.runs == 0 && warm_up.milliseconds() < 100;) engine.Run(inputs);

  std::vector<double> times;
  Repeat(options, [&] {
    const Stopwatch stopwatch;
    engine.Run(inputs);
    times.push_back(stopwatch.milliseconds());
  });
  report.runs = static_cast<int>(times.size());
  report.latency_ms = {Percentile(times, 0), Percentile(times, 0.5), Percentile(times, 0.9),
                       Percentile(times, 0.99)};
  if (options.layers) report.layers = MedianSteps(engine, inputs, options);
  report.peak_memory_mb = static_cast<double>(MemoryOfProcess("VmHWM")) / (1 << 20);
  return report;
}

}  // namespace assay
