#include "assay/tensor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/element_type.h"
#include "base/error.h"
#include "base/half.h"
#include "base/memory.h"
#include "base/text.h"

namespace assay {
namespace {

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(std::numeric_limits<To>::lowest()))
      return std::numeric_limits<To>::lowest();
    if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
  }
  return static_cast<To>(value);
}

}  // namespace

std::string_view NameOf(DataType type) {
  // Indexed by ONNX's number for the type. 8 is a string.
  static constexpr auto kNames =
      std::to_array<std::string_view>({"unknown", "float32", "uint8", "int8", "uint16", "int16", "int32",
                                       "int64", "unknown", "bool", "float16", "float64", "uint32", "uint64"});
  return kNames.at(static_cast<size_t>(type) < kNames.size() ? static_cast<size_t>(type) : 0);
}

size_t SizeOf(DataType type) {
  if (type == DataType::kFloat16) return 2;
  if (NameOf(type) == "unknown") return 0;
  return VisitType(type, [](auto zero) { return sizeof(zero); });
}

int64_t ElementCount(const Shape& shape) {
  // Far above any real tensor, and low enough that a size in bytes cannot overflow.
  constexpr int64_t kMostElements = int64_t{1} << 48;
  // An empty tensor's strides are products of its other dimensions, so those are limited too.
  int64_t count = 1;
  for (const int64_t dimension : shape) {
    if (dimension < 0) ThrowInvalid("the shape {} has a dynamic or negative dimension", ToString(shape));
    if (__builtin_mul_overflow(count, std::max<int64_t>(dimension, 1), &count) || count > kMostElements) {
      ThrowInvalid("a tensor of shape {} is too large: use a smaller batch or size", ToString(shape));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

std::string ToString(const Shape& shape) {
  std::vector<std::string> parts;
  for (const int64_t dimension : shape) parts.push_back(dimension == kOpen ? "?" : std::to_string(dimension));
  return Format("[{}]", Join(parts, ", "));
}

Tensor::Tensor(DataType type, Shape shape) : Tensor(Uninitialized(type, std::move(shape))) {
  std::ranges::fill(bytes(), std::byte{0});
}

Tensor::Tensor(DataType type, Shape shape, std::shared_ptr<void> data)
    : type_(type), shape_(std::move(shape)), size_(ElementCount(shape_)), data_(std::move(data)) {
  if (SizeOf(type) == 0)
    ThrowUnsupported("a tensor cannot hold ONNX element type {}", static_cast<int>(type));
}

Tensor Tensor::Uninitialized(DataType type, Shape shape) {
  std::shared_ptr<void> data = AllocateAligned(ElementCount(shape) * SizeOf(type));
  return {type, std::move(shape), std::move(data)};
}

Tensor Tensor::Borrow(DataType type, Shape shape, void* data) {
  return {type, std::move(shape), std::shared_ptr<void>(std::shared_ptr<void>(), data)};
}

Tensor Tensor::FromBytes(DataType type, Shape shape, std::span<const std::byte> bytes) {
  const size_t needed = ElementCount(shape) * SizeOf(type);
  if (bytes.size() != needed) {
    ThrowInvalid("{} {} takes {} bytes, but there are {}", NameOf(type), ToString(shape), needed,
                 bytes.size());
  }
  Tensor tensor = Uninitialized(type, std::move(shape));
  std::ranges::copy(bytes, tensor.bytes().begin());
  return tensor;
}

Tensor Tensor::Clone() const { return FromBytes(type_, shape_, bytes()); }

Tensor Tensor::As(DataType type) const {
  if (type == type_) return *this;
  if (type_ == DataType::kFloat16) return HalfToFloat(*this).As(type);
  if (type == DataType::kFloat16) return FloatToHalf(As(DataType::kFloat32));
  Tensor result = Uninitialized(type, shape_);
  VisitType(type_, [&]<typename From>(From) {
    VisitType(type, [&]<typename To>(To) {
      std::ranges::transform(values<From>(), result.values<To>().begin(),
                             [](From value) { return Convert<To>(value); });
    });
  });
  return result;
}

Tensor Tensor::Reshaped(Shape shape) const {
  if (ElementCount(shape) != size_)
    ThrowInvalid("cannot reshape {} to {}", ToString(shape_), ToString(shape));
  return {type_, std::move(shape), data_};
}

Tensor Tensor::Rows(int64_t first, int64_t count) const {
  if (shape_.empty() || first < 0 || count < 0 || first + count > shape_[0]) {
    ThrowInvalid("a tensor of shape {} has no rows {} to {}", ToString(shape_), first, first + count - 1);
  }
  const size_t row_bytes = shape_[0] == 0 ? 0 : bytes().size() / shape_[0];
  Shape shape = shape_;
  shape[0] = count;
  return {type_, std::move(shape),
          std::shared_ptr<void>(data_, static_cast<std::byte*>(data_.get()) + (first * row_bytes))};
}

void Tensor::RequireType(DataType type) const {
  if (type != type_) ThrowInvalid("the tensor holds {}, not {}", NameOf(type_), NameOf(type));
}

}  // namespace assay
