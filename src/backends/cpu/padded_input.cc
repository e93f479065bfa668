#include "backends/cpu/padded_input.h"

#include <algorithm>

#include "kernels/bytes.h"
#include "kernels/convert.h"

namespace assay {

PaddedInput::Axis::Axis(const WindowAxis& axis, int64_t outputs)
    : skip(axis.size == 1 ? axis.stride : 1),
      stride(axis.stride / skip),
      length(((outputs - 1) * stride) + axis.Extent()) {}

PaddedInput::PaddedInput(const Step& step, const SumOrder& order)
    : step_(step),
      window_(std::get<ConvOp>(step.operation).window),
      order_(order),
      down_(window_.y, step.output.shape()[2]),
      across_(window_.x, step.output.shape()[3]) {
  const auto& [shape, strides, offset] = step.inputs[0].layout;
  const auto is_inside = [&](const WindowAxis& window, int axis) {
    return window.pad_before == 0 &&
           window.Start(static_cast<int>(step.output.shape()[axis]) - 1) < shape[axis];
  };
  is_in_place_ = order.element_bytes == 1 && window_.Taps() == 1 && order.segment_bytes == shape[1] &&
                 strides[1] == 1 && is_inside(window_.y, 2) && is_inside(window_.x, 3);
  const int64_t line = across_.length * order.pixel_bytes;
  strides_ = is_in_place_
                 ? std::array{strides[0], strides[2] * window_.y.stride, strides[3] * window_.x.stride}
                 : std::array{down_.length * line, down_.stride * line, across_.stride * order.pixel_bytes};
}

// The last run of a segment may go past its last pixel, with weights of zero.
int64_t PaddedInput::scratch_size() const {
  if (is_in_place_) return 0;
  return RoundUp(DivideUp((lines() * across_.length * order_.pixel_bytes) + kInt8Run, sizeof(float)), kLine);
}

int32_t PaddedInput::OffsetOf(int64_t byte) const {
  const int64_t tap = byte / order_.segment_bytes * order_.taps_in_segment;
  const int64_t pixel = (tap / window_.x.size * window_.y.dilation * across_.length) +
                        (tap % window_.x.size * window_.x.dilation);
  return static_cast<int32_t>((pixel * order_.pixel_bytes) + (byte % order_.segment_bytes));
}

void PaddedInput::FindWindows(const Workspace& workspace, int64_t first,
                              std::span<const uint8_t*> corners) const {
  const Shape& shape = step_.output.shape();
  const uint8_t* origin = is_in_place_ ? workspace.Data<uint8_t>(step_.inputs[0])
                                       : reinterpret_cast<const uint8_t*>(workspace.scratch);
  int64_t sample = first / shape[3] / shape[2];
  int64_t y = first / shape[3] % shape[2];
  for (int64_t x = first % shape[3]; !corners.empty(); x = 0) {
    const uint8_t* line = origin + (sample * strides_[0]) + (y * strides_[1]);
    const int64_t count = std::min(shape[3] - x, std::ssize(corners));
    const int64_t step = strides_[2];
    for (int64_t i = 0; i < count; ++i) corners[i] = line + ((x + i) * step);
    corners = corners.subspan(count);
    if (++y < shape[2]) continue;
    y = 0;
    ++sample;
  }
}

void PaddedInput::Fill(const Workspace& workspace) const {
  if (is_in_place_) return;
  // A linear layer is one long line.
  const int64_t pieces = lines() == 1 ? DivideUp(across_.length, 32) : 1;
  workspace.team.ForEach(lines() * pieces, [&](int64_t task, int /*worker*/) {
    const int64_t piece = task % pieces;
    FillLine(workspace, task / pieces, piece * across_.length / pieces,
             (piece + 1) * across_.length / pieces);
  });
}

// Among integers the padding channels may hold anything, because their weights are zero. In BF16 that could
// be NaN.
void PaddedInput::FillLine(const Workspace& workspace, int64_t line, int64_t first, int64_t end) const {
  const View& input = step_.inputs[0];
  const auto& [shape, strides, offset] = input.layout;
  const int64_t size = order_.pixel_bytes / order_.element_bytes;
  const int64_t y = (line % down_.length * down_.skip) - window_.y.pad_before;
  const int64_t from = y >= 0 && y < shape[2]
                           ? std::clamp<int64_t>(DivideUp(window_.x.pad_before, across_.skip), first, end)
                           : end;
  const int64_t to = std::clamp<int64_t>(DivideUp(shape[3] + window_.x.pad_before, across_.skip), from, end);
  const int64_t start = (line / down_.length * strides[0]) + (y * strides[2]) +
                        (((from * across_.skip) - window_.x.pad_before) * strides[3]);
  const auto fill =
      [&]<typename From, typename To>(void (*copy)(Extent, MatrixView<const From>, MatrixView<To>)) {
        To* pixels = reinterpret_cast<To*>(workspace.scratch) + (line * across_.length * size);
        const auto zero = static_cast<To>(order_.is_bf16 ? 0 : workspace.QuantOf(input).zero);
        const bool has_gaps = order_.is_bf16 && size != shape[1];
        std::fill(pixels + (first * size), pixels + ((has_gaps ? to : from) * size), zero);
        std::fill(pixels + (to * size), pixels + (end * size), zero);
        if (from == to) return;
        copy({to - from, shape[1]},
             {workspace.Data<From>(input) + start, strides[3] * across_.skip, shape[1] == 1 ? 1 : strides[1]},
             {pixels + (from * size), size});
      };
  order_.is_bf16 ? fill(RoundRowsToBf16) : order_.element_bytes == 2 ? fill(WidenBytes) : fill(CopyBytes);
}

}  // namespace assay
