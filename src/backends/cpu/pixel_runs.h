// The pixels of a picture operand as the rows of a matrix.
#pragma once

#include "backends/cpu/routine.h"
#include "kernels/requantize.h"

namespace assay {

// The longest run of evenly spaced pixels: the whole batch, one picture, or one row.
struct Runs {
  int64_t length = 1;
  int64_t stride = 0;
};

inline Runs RunsOf(const Layout& picture) {
  Runs runs;
  for (const int axis : {3, 2, 0}) {
    if (picture.shape[axis] == 1) continue;
    if (runs.length == 1) runs.stride = picture.strides[axis];
    if (picture.strides[axis] != runs.length * runs.stride) break;
    runs.length *= picture.shape[axis];
  }
  return runs;
}

template <typename T>
MatrixView<T> PixelsFrom(const Workspace& workspace, const View& view, int64_t pixel, int64_t stride) {
  const Shape& shape = view.shape();
  const int64_t line = pixel / shape[3];
  const auto image = workspace.Image<T>(view, line / shape[2]);
  return {image.At(static_cast<int>(line % shape[2]), static_cast<int>(pixel % shape[3])), stride};
}

// As PixelsFrom, for a view of either type.
inline StoredMatrix StoredPixelsFrom(const Workspace& workspace, const View& view, int64_t pixel,
                                     int64_t stride) {
  void* data = view.quant ? static_cast<void*>(PixelsFrom<uint8_t>(workspace, view, pixel, stride).data)
                          : PixelsFrom<float>(workspace, view, pixel, stride).data;
  return {static_cast<std::byte*>(data), stride * view.element_bytes(), view.quant};
}

}  // namespace assay
