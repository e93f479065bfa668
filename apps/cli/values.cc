#include "cli/command_line.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "cli/console.h"

namespace assay::cli {
namespace {

template <typename Number>
std::optional<Number> ToNumber(std::string_view text) {
  Number value = 0;
  const auto [stop, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

// Empty unless every part is a whole number above 0.
std::vector<int> ToCounts(std::string_view text, char separator) {
  std::vector<int> counts;
  while (true) {
    const size_t end = text.find(separator);
    counts.push_back(ToNumber<int>(text.substr(0, end)).value_or(0));
    if (counts.back() < 1) return {};
    if (end == std::string_view::npos) return counts;
    text.remove_prefix(end + 1);
  }
}

}  // namespace

int ParseWhole(std::string_view text, int least, int most) {
  const std::optional<int> value = ToNumber<int>(text);
  if (!value || *value < least || *value > most) {
    Refuse("'{}' is not a whole number from {} to {}", text, least, most);
  }
  return *value;
}

double ParseNumber(std::string_view text, double least, double most) {
  const std::optional<double> value = ToNumber<double>(text);
  if (value && *value >= least && *value <= most) return *value;  // Written so that NaN fails.
  Refuse("'{}' is not a number from {} to {}", text, least, most);
}

double ParseShare(std::string_view text) {
  if (text.ends_with('%')) return ParseNumber(text.substr(0, text.size() - 1), 0, 100) / 100;
  const double share = ParseNumber(text, 0, 100);
  if (share >= 1) Refuse("'{}' is no fraction: write {}%, if that is meant", text, text);
  return share;
}

double ParseSeconds(std::string_view text) {
  constexpr double kDay = 24 * 60 * 60;
  return ParseNumber(text, 0.001, kDay);
}

Size ParseSize(std::string_view text) {
  const std::vector<int> sides = ToCounts(text, 'x');
  if (sides.empty() || sides.size() > 2) {
    Refuse("'{}' is not a size such as 480, or 640x960 for height x width", text);
  }
  return {.height = sides.front(), .width = sides.back()};
}

BatchProfile ParseBatch(std::string_view text) {
  const std::vector<int> sizes = ToCounts(text, ',');
  if (sizes.size() != 1 && sizes.size() != 3) {
    Refuse("'{}' is not a batch such as 4, or 1,4,8 for MIN,OPT,MAX", text);
  }
  if (!std::ranges::is_sorted(sizes)) Refuse("'{}' is not in the order MIN,OPT,MAX", text);
  return {.min = sizes.front(), .opt = sizes[sizes.size() / 2], .max = sizes.back()};
}

std::pair<std::string, Shape> ParseNamedShape(std::string_view text) {
  const size_t equals = text.rfind('=');
  const std::vector<int> lengths = ToCounts(text.substr(equals + 1), 'x');
  if (equals == 0 || equals == std::string_view::npos || lengths.empty()) {
    Refuse("'{}' is not a name and a shape, such as images=1x3x224x224", text);
  }
  return {std::string(text.substr(0, equals)), Shape(lengths.begin(), lengths.end())};
}

int64_t ParseBytes(std::string_view text) {
  constexpr std::string_view kUnits = "KMGT";
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit(text.substr(end));
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const size_t power = unit.empty() || unit == "B" ? 0 : kUnits.find(unit[0]) + 1;
  const bool has_unit = power > 0 && (unit.size() == 1 || unit.substr(1) == "B" || unit.substr(1) == "IB");
  if (end == 0 || (!has_unit && !unit.empty() && unit != "B"))
    Refuse("'{}' is not a size, such as 4G or 512M", text);
  const auto scale = static_cast<double>(int64_t{1} << (10 * power));
  return static_cast<int64_t>(ParseNumber(text.substr(0, end), 1 / scale, 0x1p50 / scale) * scale);
}

int ParseTop(std::string_view text) {
  if (text == "all") return kAllClasses;
  const int count = ToNumber<int>(text).value_or(0);
  if (count < 1) Refuse("'{}' is not a whole number above 0, or 'all'", text);
  return count;
}

}  // namespace assay::cli
