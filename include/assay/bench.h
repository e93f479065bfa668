// Timing an engine, from host tensors to host tensors.
#pragma once

#include <vector>

#include "assay/engine.h"
#include "assay/tensor.h"

namespace assay {

struct BenchOptions {
  int batch = 0;       // 0: the profile's `opt`.
  double seconds = 2;  // How long to go on timing, after the warm-up.
  int runs = 0;        // If set, exactly this many timed runs instead.
  bool layers = false;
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

// Seeded, picture-like inputs for one batch, in the range that the recipe prepares.
NamedTensors GenerateInputs(const Engine& engine, int batch);

}  // namespace assay
