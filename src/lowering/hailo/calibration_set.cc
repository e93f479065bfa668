// WriteCalibrationSet.
#include <algorithm>

#include "base/difference.h"
#include "base/interrupt.h"
#include "base/layout.h"
#include "base/npz.h"
#include "lowering/calibration.h"
#include "lowering/hailo/job.h"

namespace assay {
namespace {

Tensor AsNhwc(const Tensor& sample, bool is_channels_first) {
  const Layout dense = Layout::Dense(sample.shape());
  const Tensor turned =
      is_channels_first ? Materialize(sample, dense.Transposed(ChannelsLast(dense.rank()))) : sample;
  Shape shape = turned.shape();
  while (shape.size() < 4) shape.insert(shape.begin() + 1, 1);
  return turned.Reshaped(shape);
}

// Spread evenly over the distinct ones.
std::vector<int64_t> ChooseSamples(const SampleSplit& split) {
  std::vector<int64_t> distinct;
  std::ranges::merge(split.calibration, split.held_out, std::back_inserter(distinct));
  std::vector<int64_t> chosen(std::min<size_t>(distinct.size(), kSamplesToFineTune));
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = distinct[i * distinct.size() / chosen.size()];
  return chosen;
}

}  // namespace

int64_t WriteCalibrationSet(const BoundModel& model, const CompilerJob& job,
                            const std::filesystem::path& samples, const std::filesystem::path& folder) {
  // More are read than are needed, so that dropping copies still leaves enough.
  const SampleSource source = OpenSamples(model, samples, 2 * kSamplesToFineTune);
  const SampleSplit split = SplitSamples(source);
  const std::vector<int64_t> chosen = ChooseSamples(split);
  if (chosen.empty()) ThrowFailedCheck("{}", split.findings.at(0).message);

  const std::vector<StreamInfo>& inputs = job.target.inputs;
  std::mt19937 random(chosen.size());
  const auto read = [&](size_t input, size_t row) {
    PollInterrupt();
    const NamedTensors sample = source.read(chosen[row]);
    const std::string& name = inputs[input].tensor;
    Tensor tensor = sample.at(name);
    const auto is_copy = [&](const StreamInfo& earlier) {
      return AreIdentical(sample.at(earlier.tensor), tensor);
    };
    if (split.constant_inputs.contains(name)) {
      tensor = Jittered(tensor, random);
    } else if (std::ranges::any_of(std::span(inputs).first(input), is_copy)) {
      // With equal frames, whatever compares them sees only zeros, and is calibrated to nothing.
      const size_t shift = std::max(input, input * chosen.size() / inputs.size());
      tensor = source.read(chosen[(row + shift) % chosen.size()]).at(name);
    }
    return AsNhwc(tensor, inputs[input].is_channels_first);
  };
  // A detector's set has gigabytes, so it is never held in memory.
  std::vector<StreamedArray> arrays;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Tensor first = read(input, 0);
    Shape shape = first.shape();
    shape[0] = std::ssize(chosen);
    arrays.push_back({{inputs[input].stream, first.type(), shape},
                      [&read, input](int64_t row) { return read(input, row); }});
  }
  WriteStreamedNpz(folder / job.CalibrationSet(), arrays);
  return std::ssize(chosen);
}

}  // namespace assay
