#include "backends/cpu/tap_table.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace assay {
namespace {

constexpr int64_t kFloatsInPointer = sizeof(uintptr_t) / sizeof(float);

bool ShouldMergeRows(const ConvPart& part) {
  constexpr int64_t kFewChannels = 32;
  const int64_t channels = part.input.shape()[1];
  return channels <= kFewChannels && part.window.x.size > 1 && part.window.x.dilation == 1 &&
         part.input.layout.strides[3] == channels;
}

}  // namespace

TapTable::TapTable(const ConvPart& part)
    : part_(part),
      merges_rows_(ShouldMergeRows(part)),
      zeros_(part.input.shape()[1] * (merges_rows_ ? part.window.x.size : 1)) {}

int64_t TapTable::ScratchSize(int64_t pixels) const {
  return RoundUp(pixels * segments() * (kFloatsInPointer + (merges_rows_ ? depth() : 0)), kLine);
}

void TapTable::PointAtTap(const Strip& strip, int tap, const float** entries) const {
  const WindowAxis axis = part_.window.x;
  const ImageView<const float> input = strip.input;
  const float* row = input.At(strip.row, 0);
  const float* zeros = zeros_.data();
  int x = axis.Start(strip.first_x) + (tap * axis.dilation);
  for (int i = 0; i < strip.count; ++i, x += axis.stride) {
    entries[i] = x >= 0 && x < input.width ? row + (x * input.pixel_stride) : zeros;
  }
}

void TapTable::PointAtRows(const Strip& strip, const float** entries, float*& patches) const {
  const WindowAxis axis = part_.window.x;
  const ptrdiff_t channels = strip.input.channels;
  const int width = strip.input.width;
  const float* row = strip.input.At(strip.row, 0);
  int x = axis.Start(strip.first_x);
  for (int i = 0; i < strip.count; ++i, x += axis.stride) {
    if (x >= 0 && x + axis.size <= width) [[likely]] {
      entries[i] = row + (x * channels);
      continue;
    }
    std::fill_n(patches, depth(), 0.0F);
    const int first = std::max(x, 0);
    const int end = std::min(x + axis.size, width);
    if (first < end)
      std::copy(row + (first * channels), row + (end * channels), patches + ((first - x) * channels));
    entries[i] = patches;
    patches += depth();
  }
}

const float* const* TapTable::Build(const Workspace& workspace, int64_t first, int64_t pixels,
                                    float* scratch) const {
  auto* table = reinterpret_cast<const float**>(scratch);
  float* patches = scratch + (pixels * segments() * kFloatsInPointer);
  const Window& window = part_.window;
  const int64_t height = part_.output.shape()[2];
  const int64_t width = part_.output.shape()[3];
  for (int64_t done = 0; done < pixels;) {
    const int64_t line = (first + done) / width;
    const int64_t x = (first + done) % width;
    Strip strip = {.input = workspace.Image<const float>(part_.input, line / height),
                   .row = window.y.Start(static_cast<int>(line % height)),
                   .first_x = static_cast<int>(x),
                   .count = static_cast<int>(std::min(pixels - done, width - x))};
    const float** entries = table + done;
    for (int y = 0; y < window.y.size; ++y, strip.row += window.y.dilation) {
      for (int tap = 0; tap < (merges_rows_ ? 1 : window.x.size); ++tap, entries += pixels) {
        if (strip.row < 0 || strip.row >= strip.input.height) {
          std::fill_n(entries, strip.count, zeros_.data());
        } else if (merges_rows_) {
          PointAtRows(strip, entries, patches);
        } else {
          PointAtTap(strip, tap, entries);
        }
      }
    }
    done += strip.count;
  }
  return table;
}

}  // namespace assay
