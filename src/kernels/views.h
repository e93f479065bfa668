// The memory that kernels work on. Strides count elements. A kernel touches nothing outside its views.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/operations.h"

namespace assay {

struct Extent {
  int64_t rows = 0;
  int64_t columns = 0;
};

// Columns are contiguous, unless the kernel says otherwise.
template <typename T>
struct MatrixView {
  T* data = nullptr;
  ptrdiff_t row_stride = 0;
  ptrdiff_t column_stride = 1;

  T* Row(int64_t row) const { return data + (row * row_stride); }
  MatrixView Transposed() const { return {data, column_stride, row_stride}; }
};

// One picture, with contiguous channels. The pixel stride may exceed them, as in a slice of a concat.
template <typename T>
struct ImageView {
  T* data = nullptr;
  int height = 0;
  int width = 0;
  int channels = 0;
  ptrdiff_t row_stride = 0;
  ptrdiff_t pixel_stride = 0;

  ptrdiff_t OffsetOf(int y, int x) const { return (y * row_stride) + (x * pixel_stride); }
  T* At(int y, int x) const { return data + OffsetOf(y, x); }
};

// The common activations, which the float convolution kernels apply before they store their sums.
constexpr bool IsAppliedInRegisters(const Activation& activation) {
  using enum Activation::Kind;
  const Activation::Kind kind = activation.kind;
  return kind == kNone || kind == kClamp || kind == kSilu || kind == kGelu || kind == kHardSwish;
}

// A clamp, such as ReLU. NaN stays NaN.
struct Bounds {
  float low = -kInfinity;
  float high = kInfinity;
};

// Returns the activation's bounds if it is a clamp, and otherwise none.
constexpr Bounds BoundsOf(const Activation& activation) {
  return activation.kind == Activation::kClamp ? Bounds{activation.alpha, activation.beta} : Bounds{};
}

}  // namespace assay
