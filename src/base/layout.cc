#include "base/layout.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "base/element_type.h"
#include "base/error.h"

namespace assay {
namespace {

template <typename Word>
void CopyAlong(size_t axis, const Word* source, const Layout& from, Word* target, const Layout& to) {
  const int64_t count = to.shape[axis];
  const int64_t from_stride = from.strides[axis];
  const int64_t to_stride = to.strides[axis];
  if (axis + 1 == to.shape.size()) {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(target + i * to_stride, source + i * from_stride, sizeof(Word));
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    CopyAlong(axis + 1, source + i * from_stride, from, target + i * to_stride, to);
  }
}

}  // namespace

AxisOrder RowMajor(int rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder ChannelsLast(int rank) {
  AxisOrder order = RowMajor(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

AxisOrder Inverse(const AxisOrder& order) {
  AxisOrder inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int>(i);
  return inverse;
}

Layout Layout::Dense(const Shape& shape) { return Dense(shape, RowMajor(static_cast<int>(shape.size()))); }

Layout Layout::Dense(const Shape& shape, const AxisOrder& order) {
  Layout layout{.shape = shape, .strides = std::vector<int64_t>(shape.size())};
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = stride;
    stride *= shape[order[i]];
  }
  return layout;
}

AxisOrder Layout::Order() const {
  // An axis of length 1, or one that repeats, could go anywhere. It goes first, except that a
  // picture's channels go last, where a concatenation of pictures will want them.
  const auto slowness = [&](int axis) -> int64_t {
    if (shape[axis] > 1 && strides[axis] != 0) return std::abs(strides[axis]);
    return rank() == 4 && axis == 1 && shape[axis] == 1 ? 0 : INT64_MAX;
  };
  AxisOrder order = RowMajor(rank());
  std::ranges::stable_sort(order, std::greater(), slowness);
  return order;
}

bool Layout::IsDense(const AxisOrder& order) const {
  Layout dense = Dense(shape, order);
  dense.offset = offset;
  return *this == dense;
}

Layout Layout::Transposed(const AxisOrder& axes) const {
  Layout result{.offset = offset};
  for (const int axis : axes) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Layout Layout::Sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Layout result = *this;
  result.offset += start * strides[axis];
  result.shape[axis] = count;
  if (count > 1) result.strides[axis] *= step;
  return result;
}

Layout Layout::BroadcastTo(const Shape& target) const {
  if (Broadcast(shape, target) != target) {
    ThrowInvalid("{} cannot be broadcast to {}", ToString(shape), ToString(target));
  }
  Layout result{.shape = target, .strides = std::vector<int64_t>(target.size()), .offset = offset};
  const size_t added = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) result.strides[added + axis] = strides[axis];
  }
  return result;
}

std::optional<Layout> Layout::Reshaped(const Shape& target) const {
  Expect(ElementCount(target) == ElementCount(shape), "a reshape to keep the element count");
  Layout result = Dense(target);
  result.offset = offset;
  if (ElementCount(target) == 0) return result;

  // From the fastest axis up, each new axis takes its length out of a run of evenly spaced elements.
  int axis = rank();
  int64_t run_length = 1;
  int64_t run_stride = 1;
  for (size_t i = target.size(); i-- > 0;) {
    while (run_length % target[i] != 0) {
      --axis;
      if (shape[axis] == 1) continue;
      if (run_length == 1) {
        run_stride = strides[axis];
      } else if (strides[axis] != run_stride * run_length) {
        return std::nullopt;
      }
      run_length *= shape[axis];
    }
    result.strides[i] = run_stride;
    run_stride *= target[i];
    run_length /= target[i];
  }
  return result;
}

bool Layout::operator==(const Layout& other) const {
  if (shape != other.shape || offset != other.offset) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& dimension = result[result.size() - shorter.size() + i];
    if (dimension == 1) dimension = shorter[i];
    if (shorter[i] != 1 && shorter[i] != dimension) {
      ThrowInvalid("the shapes {} and {} do not broadcast", ToString(a), ToString(b));
    }
  }
  return result;
}

Shape DynamicWhereDifferent(Shape shape, const Shape& other) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != other.at(axis)) shape[axis] = kOpen;
  }
  return shape;
}

void Coalesce(std::span<Layout> layouts) {
  const std::vector<Layout> before(layouts.begin(), layouts.end());
  for (Layout& layout : layouts) layout = {.offset = layout.offset};
  for (const int axis : before.front().Order()) {
    const int64_t length = before.front().shape[axis];
    if (length == 1) continue;
    bool merges = layouts.front().rank() > 0;
    for (size_t i = 0; merges && i < layouts.size(); ++i) {
      merges = layouts[i].strides.back() == before[i].strides[axis] * length;
    }
    for (size_t i = 0; i < layouts.size(); ++i) {
      if (!merges) {
        layouts[i].shape.push_back(1);
        layouts[i].strides.push_back(0);
      }
      layouts[i].shape.back() *= length;
      layouts[i].strides.back() = before[i].strides[axis];
    }
  }
  for (Layout& layout : layouts) {
    if (layout.rank() == 0) layout = {.shape = {1}, .strides = {1}, .offset = layout.offset};
  }
}

void CopyElements(const Tensor& source, const Layout& from, Tensor& target, const Layout& to) {
  Expect(source.type() == target.type() && from.shape == to.shape, "a copy between like tensors");
  std::array<Layout, 2> layouts = {to, from};
  Coalesce(layouts);
  VisitType(source.type() == DataType::kFloat16 ? DataType::kUint16 : source.type(),
            [&]<typename Word>(Word) {
              CopyAlong(0, reinterpret_cast<const Word*>(source.bytes().data()) + from.offset, layouts[1],
                        reinterpret_cast<Word*>(target.bytes().data()) + to.offset, layouts[0]);
            });
}

Tensor Materialize(const Tensor& source, const Layout& layout) {
  const Layout dense = Layout::Dense(layout.shape);
  if (layout == dense && ElementCount(layout.shape) == source.size()) return source.Reshaped(layout.shape);
  Tensor result = Tensor::Uninitialized(source.type(), layout.shape);
  CopyElements(source, layout, result, dense);
  return result;
}

}  // namespace assay
