// Format(pattern, arguments...) is std::format, with its machinery compiled once instead of in every file.
//
// A back-end module may be compiled by a board's own compiler: GCC 11 has no <format>, and later versions lay
// out std::format_args as they like. That build defines ASSAY_PORTABLE_FORMAT, and hands the library plain
// values. The patterns and the text are the same, but a pattern is then checked only when it is used, and the
// arguments must be numbers, characters or strings.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#ifndef ASSAY_PORTABLE_FORMAT
#include <format>
#endif

namespace assay {

using FormatValue = std::variant<bool, char, int64_t, uint64_t, float, double, std::string_view>;

std::string FormatValues(std::string_view pattern, std::initializer_list<FormatValue> values);

template <typename T>
FormatValue ToFormatValue(const T& value) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, char> || std::is_floating_point_v<T>) {
    return FormatValue(std::in_place_type<T>, value);
  } else if constexpr (std::is_integral_v<T>) {
    return FormatValue(std::in_place_type<std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>, value);
  } else {
    return FormatValue(std::in_place_type<std::string_view>, value);
  }
}

#ifdef ASSAY_PORTABLE_FORMAT

template <typename... Args>
using FormatPattern = std::string_view;

template <typename... Args>
std::string Format(std::string_view pattern, const Args&... arguments) {
  return FormatValues(pattern, {ToFormatValue(arguments)...});
}

#else

template <typename... Args>
using FormatPattern = std::format_string<const Args&...>;

std::string FormatArguments(std::string_view pattern, std::format_args arguments);

template <typename... Args>
std::string Format(FormatPattern<Args...> pattern, const Args&... arguments) {
  return FormatArguments(pattern.get(), std::make_format_args(arguments...));
}

#endif

}  // namespace assay
