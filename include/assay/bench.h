// Timing an engine, from host tensors to host tensors.
#pragma once

#include <optional>
#include <vector>

#include "assay/engine.h"
#include "assay/tensor.h"

namespace assay {

struct BenchOptions {
  int batch = 0;       // 0: the profile's `opt`.
  double seconds = 2;  // How long to go on timing, after the warm-up.
  int runs = 0;        // If set, exactly this many timed runs instead.
  bool layers = false;
  std::optional<Size> size;  // One of an engine's several. Unset: the first.
};

struct Latency {
  double min = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
};

struct BenchReport {
  int batch = 0;
  int runs = 0;
  Latency latency_ms;
  double peak_memory_mb = 0;     // The whole process's resident peak.
  std::vector<StepTime> layers;  // With `layers`: each step's median, from runs of their own.
};

BenchReport Bench(const Engine& engine, const BenchOptions& options = {});

struct BenchComparison {
  BenchReport engine;
  BenchReport other;
  // The largest difference between their outputs, as a fraction of the peak of the other's output.
  double difference = 0;
};

// Times two engines for the same model in turns, so that a change in the machine's speed affects both. Each
// is timed for as long as the options say. To compare an engine with its own model, load `other` with
// `as_source`.
BenchComparison BenchInTurns(const Engine& engine, const Engine& other, const BenchOptions& options = {});

struct PacedOptions {
  double rate = 50;  // Steps a second.
  int steps = 100;
  std::optional<bool> background;  // For a policy. Unset: as its recipe says.
};

// The first step has to wait for the model, and starts the clock, so only `first_ms` counts it.
struct PacedReport {
  int steps = 0;
  double first_ms = 0;
  Latency latency_ms;
  double worst_ms = 0;
  int worst_step = 0;
  int missed = 0;  // Steps that ended after the next was due, whether they were slow or woke late.
  int waited = 0;  // Steps that waited for the model.
};

// Steps a policy at a fixed rate, as a control loop does. Any other engine runs one batch at each step.
PacedReport BenchPaced(const Engine& engine, const PacedOptions& options);

// Returns seeded, picture-like inputs for one batch, in the range that the recipe prepares.
NamedTensors GenerateInputs(const Engine& engine, int batch, std::optional<Size> size = {});

}  // namespace assay
