// Finding a model's ranges, one sample at a time.
#pragma once

#include <random>

#include "passes/quantization.h"
#include "verify/finding.h"
#include "verify/samples.h"

namespace assay {

// The distinct samples, shared out between calibrating and judging the result.
struct SampleSplit {
  std::vector<int64_t> calibration;
  std::vector<int64_t> held_out;
  std::set<std::string> constant_inputs;
  Findings findings;  // If one fails, there is nothing to calibrate on.
};

SampleSplit SplitSamples(const SampleSource& source);

// Returns the values, each moved by up to 30%. A constant would otherwise get a range that holds nothing
// else.
Tensor Jittered(const Tensor& constant, std::mt19937& random);

// Fills in the ranges and means of all that `quantization` names, and returns what it noticed.
Findings Calibrate(const BoundModel& model, const SampleSource& source, const SampleSplit& split, int threads,
                   Quantization& quantization);

}  // namespace assay
