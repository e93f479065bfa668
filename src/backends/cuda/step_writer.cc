#include "backends/cuda/step_writer.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"

namespace assay::cuda {

uint32_t IndexCount(const Shape& indices) {
  const int64_t count = ElementCount(indices);
  if (count > INT32_MAX)
    ThrowUnsupported("a tensor of shape {} is too large for one kernel", ToString(indices));
  return static_cast<uint32_t>(count);
}

char* Constants::Get(Stream& stream, std::span<const std::byte> bytes) {
  const std::string hash = HashOf({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  if (!by_hash_.contains(hash)) {
    const std::shared_ptr<void> memory = device_.Allocate(bytes.size());
    stream.Copy(memory.get(), bytes.data(), bytes.size());
    stream.Wait();
    by_hash_[hash] = memory;
  }
  return static_cast<char*>(by_hash_[hash].get());
}

Place StepWriter::Scratch(const Layout& dense, bool half) {
  Place place = {.start = end_, .half = half, .layout = dense};
  end_ += RoundUp(ElementCount(dense.shape) * place.ElementBytes(), 256);
  return place;
}

Place StepWriter::Constant(const Tensor& tensor) const {
  return {.constant = context_.constants.Get(context_.stream, tensor.bytes()),
          .half = tensor.type() == DataType::kFloat16,
          .layout = Layout::Dense(tensor.shape())};
}

void StepWriter::Call(const LibraryCall& call, std::vector<Place> operands) {
  const Place workspace = Scratch(Layout::Dense({DivideUp(call.workspace_bytes, 4)}), false);
  actions_.push_back(
      {.library_call = [enqueue = call.enqueue, workspace, operands = std::move(operands)](char* block) {
        std::vector<void*> addresses;
        for (const Place& operand : operands) addresses.push_back(operand.Address(block));
        enqueue(addresses, workspace.Address(block));
      }});
}

void StepWriter::Map(const Place& output, const Place& input, const Epilogue& epilogue,
                     const std::optional<Place>& other, const std::optional<Place>& bias, BinaryKind kind) {
  std::vector<Place> places = {output, input, other.value_or(input), bias.value_or(input)};
  const Axes axes = CoalescePlaces(places);
  Launch(output.layout.shape, [=, has_bias = bias.has_value()](char* block) {
    return MapKernel{axes,
                     places[0].In(block),
                     places[1].In(block),
                     places[2].In(block),
                     has_bias ? places[3].In(block) : Operand{},
                     epilogue,
                     kind};
  });
}

Axes CoalescePlaces(std::span<Place> places) {
  std::vector<Layout> layouts;
  for (const Place& place : places) layouts.push_back(place.layout);
  Coalesce(layouts);
  if (layouts[0].rank() > kMostAxes) ThrowUnsupported("it moves elements along more than {} axes", kMostAxes);
  for (size_t i = 0; i < places.size(); ++i) places[i].layout = layouts[i];
  Axes axes = {layouts[0].rank()};
  std::ranges::copy(layouts[0].shape, axes.lengths);
  return axes;
}

PictureSize SizeOf(const Place& picture) {
  const Shape& shape = picture.layout.shape;
  return {static_cast<int>(shape[1]), static_cast<int>(shape[2]), static_cast<int>(shape[3])};
}

}  // namespace assay::cuda
