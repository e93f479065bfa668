// Finding a model's ranges, one sample at a time. A histogram holds a tensor's values over many samples in a
// fixed amount of memory, and gives the range that suits them best.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "passes/quantization.h"
#include "verify/finding.h"
#include "verify/samples.h"

namespace assay {

// A bin is the top bits of a float, so one pass needs no range in advance, and each bin is 3% wide.
class Histogram {
 public:
  void Add(std::span<const float> values);

  std::array<float, 2> Extremes() const { return {least_, greatest_}; }
  // The part of that with the least squared error, from rounding and clipping together. A symmetric scale
  // is set by the end that is further from zero.
  std::array<float, 2> LeastErrorRange(bool is_symmetric) const;
  double ShareOutside(std::array<float, 2> range) const;
  // Returns the squared error from rounding to the range, as a fraction of the values' own squares.
  double RelativeError(std::array<float, 2> range) const;

 private:
  static constexpr int kDroppedBits = 18;
  static constexpr size_t kCopies = 4;

  struct Bin {
    float value;
    double count;
  };
  std::vector<Bin> Bins() const;

  std::vector<int64_t> counts_ = std::vector<int64_t>(kCopies << (32 - kDroppedBits));
  float least_ = 0;
  float greatest_ = 0;
};

// Returns the source with a cache of its first few hundred megabytes, since a lowering reads each sample
// several times, and decoding a picture can take longer than running the model.
SampleSource Cached(SampleSource source);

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

struct ChannelStatistics {
  std::vector<float> means;
  std::vector<float> mean_squares;
  std::vector<float> least;
  std::vector<float> greatest;
  float mean_row_peak = 0;  // Of the magnitudes along the last axis, if that has the channels.
};

struct Calibration {
  Findings findings;
  // For each layer's input, and whether the layer takes its last axis for the channels.
  std::map<std::pair<ValueId, bool>, ChannelStatistics> channels;
  std::map<std::string, double> errors;  // Each tensor's RelativeError.
};

// Fills in the ranges and means of all that `quantization` names. Calls `advance` after each sample.
Calibration Calibrate(const BoundModel& model, const SampleSource& source, const SampleSplit& split,
                      int threads, const std::function<void()>& advance, Quantization& quantization);

}  // namespace assay
