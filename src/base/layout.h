// Where each element of a tensor lies in memory.
//
// Transposing, slicing, broadcasting and most reshaping change only the layout, never the data.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "assay/tensor.h"

namespace assay {

// A tensor's axes, from the slowest in memory to the fastest.
using AxisOrder = std::vector<int>;

AxisOrder RowMajor(int rank);
// N, spatial axes, C, for a shape that is N, C, spatial axes.
AxisOrder ChannelsLast(int rank);
AxisOrder Inverse(const AxisOrder& order);

struct Layout {
  Shape shape;
  std::vector<int64_t> strides;  // In elements. Zero repeats; negative runs backwards.
  int64_t offset = 0;

  static Layout Dense(const Shape& shape);
  static Layout Dense(const Shape& shape, const AxisOrder& order);

  int rank() const { return static_cast<int>(shape.size()); }
  AxisOrder Order() const;
  // Whether the elements have no gaps and no repeats, with the axes in this order.
  bool IsDense(const AxisOrder& order) const;
  // Whether neighbours along the axis are neighbours in memory.
  bool IsContiguousAlong(int axis) const { return shape[axis] == 1 || strides[axis] == 1; }

  Layout Transposed(const AxisOrder& axes) const;
  Layout Sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  Layout BroadcastTo(const Shape& target) const;
  // Returns nullopt if no strides can express the reshape, so that the elements must be copied first.
  std::optional<Layout> Reshaped(const Shape& target) const;

  // Whether both name the same elements. The stride of an axis of length 1 does not matter.
  bool operator==(const Layout& other) const;
};

// NumPy's broadcasting of two shapes.
Shape Broadcast(const Shape& a, const Shape& b);
// Returns `shape` with kOpen, a dynamic dimension, wherever `other` differs from it.
Shape DynamicWhereDifferent(Shape shape, const Shape& other);

// Puts layouts of one shape in the first layout's memory order, and merges axes wherever all the layouts
// allow, so that loops over them are few and long. At least one axis remains.
void Coalesce(std::span<Layout> layouts);

// Copies elements of any type between two layouts of one shape. For constants: it is not fast.
void CopyElements(const Tensor& source, const Layout& from, Tensor& target, const Layout& to);

// Returns the elements of `source` that `layout` selects, as a dense tensor.
Tensor Materialize(const Tensor& source, const Layout& layout);

}  // namespace assay
