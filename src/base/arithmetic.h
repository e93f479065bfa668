// Whole-number rounding, for non-negative values.
#pragma once

#include <type_traits>

namespace assay {

template <typename T>
constexpr T DivideUp(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T>
constexpr T RoundUp(T value, std::type_identity_t<T> multiple) {
  return DivideUp(value, multiple) * multiple;
}

}  // namespace assay
