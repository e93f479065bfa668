// WriteCalibrationSet.
#include <algorithm>

#include "base/difference.h"
#include "base/interrupt.h"
#include "base/layout.h"
#include "npu/job.h"
#include "quantize/calibration.h"

namespace assay {
namespace {

// Hailo advises 1024. The set is held in memory, both here and by the compiler.
int64_t MostSamples(const Graph& graph) {
  constexpr int64_t kAdvised = 1024;
  constexpr int64_t kFewest = 64;
  constexpr int64_t kMostElements = 1 << 28;
  int64_t elements = 1;
  for (const ValueId id : graph.inputs) elements += ElementCount(graph.ShapeOf(id));
  return std::clamp(kMostElements / elements, kFewest, kAdvised);
}

Tensor AsNhwc(const Tensor& sample, bool is_channels_first) {
  const Layout dense = Layout::Dense(sample.shape());
  const Tensor turned =
      is_channels_first ? Materialize(sample, dense.Transposed(ChannelsLast(dense.rank()))) : sample;
  Shape shape = turned.shape();
  while (shape.size() < 4) shape.insert(shape.begin() + 1, 1);
  return turned.Reshaped(shape);
}

}  // namespace

int64_t WriteCalibrationSet(const Subject& subject, const CompilerJob& job,
                            const std::filesystem::path& samples, const std::filesystem::path& folder) {
  const SampleSource source = OpenSamples(subject, samples, MostSamples(job.graph));
  const SampleSplit split = SplitSamples(source);
  std::vector<int64_t> distinct;
  std::ranges::merge(split.calibration, split.held_out, std::back_inserter(distinct));

  const std::vector<StreamInfo>& inputs = job.target.inputs;
  NamedTensors arrays;
  std::mt19937 random(distinct.size());
  for (size_t row = 0; row < distinct.size(); ++row) {
    PollInterrupt();
    NamedTensors sample = source.read(distinct[row]);
    for (size_t i = 0; i < inputs.size(); ++i) {
      Tensor& tensor = sample.at(inputs[i].tensor);
      const auto is_copy = [&](const StreamInfo& earlier) {
        return AreIdentical(sample.at(earlier.tensor), tensor);
      };
      if (split.constant_inputs.contains(inputs[i].tensor)) {
        tensor = Jittered(tensor, random);
      } else if (std::ranges::any_of(std::span(inputs).first(i), is_copy)) {
        // With equal frames, whatever compares them sees only zeros, and is calibrated to nothing.
        const size_t shift = std::max(i, i * distinct.size() / inputs.size());
        tensor = source.read(distinct[(row + shift) % distinct.size()]).at(inputs[i].tensor);
      }
      const Tensor frame = AsNhwc(tensor, inputs[i].is_channels_first);
      Shape shape = frame.shape();
      shape[0] = std::ssize(distinct);
      if (row == 0) arrays[inputs[i].stream] = Tensor::Uninitialized(frame.type(), shape);
      std::ranges::copy(frame.bytes(), &arrays[inputs[i].stream].bytes()[row * frame.bytes().size()]);
    }
  }
  WriteNpz(folder / job.CalibrationSet(), arrays);
  return std::ssize(distinct);
}

}  // namespace assay
