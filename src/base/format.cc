#include "base/format.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.h"

namespace assay {
namespace {

// std::format needs the count of its arguments at compile time, and ignores those that the pattern does not
// use.
constexpr size_t kMostFormatValues = 16;

struct FormatSlot {
  FormatValue value;
};

}  // namespace
}  // namespace assay

// Passes a field's specification on to the formatter of the value's own type.
template <>
struct std::formatter<assay::FormatSlot> {
  std::string_view specification;

  constexpr auto parse(std::format_parse_context& context) {
    const auto* const end = std::ranges::find(context, '}');
    specification = {context.begin(), end};
    return end;
  }

  auto format(const assay::FormatSlot& slot, std::format_context& context) const {
    const std::string field = "{:" + std::string(specification) + "}";
    const auto write = [&](const auto& value) {
      return std::vformat_to(context.out(), field, std::make_format_args(value));
    };
    return std::visit(write, slot.value);
  }
};

namespace assay {

std::string FormatArguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string FormatValues(std::string_view pattern, std::initializer_list<FormatValue> values) {
  Expect(values.size() <= kMostFormatValues, "a module's message to have 16 values at most");
  std::array<FormatSlot, kMostFormatValues> slots;
  std::ranges::transform(values, slots.begin(), [](const FormatValue& value) { return FormatSlot{value}; });
  return std::apply(
      [&](const auto&... slot) { return std::vformat(pattern, std::make_format_args(slot...)); }, slots);
}

}  // namespace assay
