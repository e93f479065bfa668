// From a DataType known at run time to a C++ type.
#pragma once

#include <cstdint>

#include "assay/tensor.h"
#include "base/error.h"

namespace assay {

constexpr bool IsFloat(DataType type) {
  return type == DataType::kFloat32 || type == DataType::kFloat16 || type == DataType::kFloat64;
}

// Calls `function` with a zero of the element type. C++ has none for kFloat16: convert that first.
template <typename Function>
decltype(auto) VisitType(DataType type, const Function& function) {
  switch (type) {
    case DataType::kFloat32:
      return function(float{});
    case DataType::kFloat64:
      return function(double{});
    case DataType::kBool:
      return function(bool{});
    case DataType::kUint8:
      return function(uint8_t{});
    case DataType::kInt8:
      return function(int8_t{});
    case DataType::kUint16:
      return function(uint16_t{});
    case DataType::kInt16:
      return function(int16_t{});
    case DataType::kUint32:
      return function(uint32_t{});
    case DataType::kInt32:
      return function(int32_t{});
    case DataType::kUint64:
      return function(uint64_t{});
    case DataType::kInt64:
      return function(int64_t{});
    default:
      ThrowUnsupported("elements of type {} are not supported here", NameOf(type));
  }
}

inline std::string_view BytesOf(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
}

}  // namespace assay
