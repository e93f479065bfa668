// Dense, row-major tensors, and the .npz files that hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace assay {

// The values are ONNX's own codes.
enum class DataType {
  kUnknown = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
};

// NumPy's name for the type, such as "float32".
std::string_view NameOf(DataType type);
// Bytes in one element; 0 for a type that a Tensor cannot hold.
size_t SizeOf(DataType type);

template <typename T>
consteval DataType DataTypeOf() {
  if (std::is_same_v<T, float>) return DataType::kFloat32;
  if (std::is_same_v<T, double>) return DataType::kFloat64;
  if (std::is_same_v<T, bool>) return DataType::kBool;
  if (std::is_same_v<T, uint8_t>) return DataType::kUint8;
  if (std::is_same_v<T, int8_t>) return DataType::kInt8;
  if (std::is_same_v<T, uint16_t>) return DataType::kUint16;
  if (std::is_same_v<T, int16_t>) return DataType::kInt16;
  if (std::is_same_v<T, uint32_t>) return DataType::kUint32;
  if (std::is_same_v<T, int32_t>) return DataType::kInt32;
  if (std::is_same_v<T, uint64_t>) return DataType::kUint64;
  if (std::is_same_v<T, int64_t>) return DataType::kInt64;
  return DataType::kUnknown;
}

using Shape = std::vector<int64_t>;

// A dynamic dimension: one that is only known at run time, such as the batch.
inline constexpr int64_t kOpen = -1;

// The product of the dimensions. Throws if one is dynamic, or the product is absurdly large.
int64_t ElementCount(const Shape& shape);
// "[?, 3, 480, 480]"
std::string ToString(const Shape& shape);

// A model's input or output.
struct TensorInfo {
  std::string name;
  DataType type = DataType::kUnknown;
  Shape shape;

  bool operator==(const TensorInfo&) const = default;
};

// Copies of a tensor share its elements, as NumPy's do; Clone makes new ones.
class Tensor {
 public:
  Tensor() = default;
  // All zeros.
  Tensor(DataType type, Shape shape);
  // Uses memory that `data` keeps alive.
  Tensor(DataType type, Shape shape, std::shared_ptr<void> data);

  // For callers that go on to write every element.
  static Tensor Uninitialized(DataType type, Shape shape);
  // Uses the caller's memory, which must outlive the tensor and its copies.
  static Tensor Borrow(DataType type, Shape shape, void* data);

  template <typename T>
  static Tensor From(Shape shape, const std::vector<T>& values) {
    return FromBytes(DataTypeOf<T>(), std::move(shape), std::as_bytes(std::span(values)));
  }
  static Tensor FromBytes(DataType type, Shape shape, std::span<const std::byte> bytes);

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }

  std::span<std::byte> bytes() { return {static_cast<std::byte*>(data_.get()), size_ * SizeOf(type_)}; }
  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(data_.get()), size_ * SizeOf(type_)};
  }

  // The elements. Throws unless T is the tensor's type.
  template <typename T>
  std::span<T> values() {
    RequireType(DataTypeOf<T>());
    return {static_cast<T*>(data_.get()), static_cast<size_t>(size_)};
  }
  template <typename T>
  std::span<const T> values() const {
    RequireType(DataTypeOf<T>());
    return {static_cast<const T*>(data_.get()), static_cast<size_t>(size_)};
  }

  Tensor Clone() const;
  // Converts as a C++ cast does, except that floats saturate at an integer type's limits.
  // Shares the elements when the type is already `type`.
  Tensor As(DataType type) const;
  // These two share the elements.
  Tensor Reshaped(Shape shape) const;
  Tensor Rows(int64_t first, int64_t count) const;

 private:
  void RequireType(DataType type) const;

  DataType type_ = DataType::kUnknown;
  Shape shape_;
  int64_t size_ = 0;
  std::shared_ptr<void> data_;
};

using NamedTensors = std::map<std::string, Tensor>;

// Reads what numpy.savez and savez_compressed write, in either byte order and either axis order.
NamedTensors ReadNpz(const std::filesystem::path& path);
// The file appears whole or not at all.
void WriteNpz(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace assay
