#include "media/run_lengths.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "media/pixels.h"

namespace assay {
namespace {

// COCO's text has five bits of a number in each letter, lowest first. From the fourth on, a run is written as
// its difference from the run of the same kind before it.
constexpr int kDigitBits = 5;
constexpr int64_t kDigitMask = 0x1F;
constexpr int64_t kSignBit = 0x10;
constexpr int64_t kContinues = 0x20;
constexpr size_t kFirstDifference = 3;

// COCO traces an outline on a grid that is this much finer than the pixels.
constexpr int kFineSteps = 5;
using FinePoint = std::array<int64_t, 2>;

// Appends the place at which the edge crosses the middle of each column.
void AddCrossings(FinePoint from, FinePoint to, int width, int height, std::vector<int64_t>& crossings) {
  const size_t along = std::abs(to[0] - from[0]) >= std::abs(to[1] - from[1]) ? 0 : 1;
  if (from[along] > to[along]) std::swap(from, to);
  const int64_t steps = to[along] - from[along];
  const double slope =
      static_cast<double>(to[1 - along] - from[1 - along]) / static_cast<double>(std::max<int64_t>(steps, 1));
  FinePoint last{};
  for (int64_t step = 0; step <= steps; ++step) {
    FinePoint point{};
    point[along] = from[along] + step;
    point[1 - along] = static_cast<int64_t>(
        std::trunc(static_cast<double>(from[1 - along]) + (slope * static_cast<double>(step)) + 0.5));
    const int64_t x = std::min(point[0], last[0]);
    if (step > 0 && point[0] != last[0] && x % kFineSteps == kFineSteps / 2 && x / kFineSteps < width) {
      const double y = ((static_cast<double>(std::min(point[1], last[1])) + 0.5) / kFineSteps) - 0.5;
      crossings.push_back((x / kFineSteps * height) +
                          static_cast<int64_t>(std::ceil(std::clamp<double>(y, 0, height))));
    }
    last = point;
  }
}

int64_t AreaOf(std::span<const PixelRun> runs) {
  int64_t area = 0;
  for (const auto& [first, end] : runs) area += end - first;
  return area;
}

}  // namespace

std::vector<PixelRun> ObjectRuns(const InstanceMask& mask) {
  std::vector<PixelRun> runs;
  int64_t place = 0;
  for (size_t i = 0; i < mask.runs.size(); place += mask.runs[i++]) {
    if (i % 2 == 1 && mask.runs[i] > 0) runs.push_back({place, place + mask.runs[i]});
  }
  if (mask.width < 0 || mask.height < 0 || place != int64_t{mask.width} * mask.height) {
    ThrowInvalid("the mask is {} by {} pixels, but its runs add up to {}: encode it again", mask.width,
                 mask.height, place);
  }
  return runs;
}

InstanceMask MaskOfRuns(std::span<const PixelRun> runs, int width, int height) {
  InstanceMask mask = {.width = width, .height = height};
  int64_t place = 0;
  for (const auto& [first, end] : runs) {
    if (end <= std::max(first, place)) continue;
    if (first > place || mask.runs.empty()) {
      mask.runs.insert(mask.runs.end(), {static_cast<uint32_t>(first - place), 0});
      place = first;
    }
    mask.runs.back() += static_cast<uint32_t>(end - place);
    place = end;
  }
  if (const int64_t rest = (int64_t{width} * height) - place; rest > 0)
    mask.runs.push_back(static_cast<uint32_t>(rest));
  return mask;
}

InstanceMask FillOutlines(std::span<const std::vector<double>> outlines, int width, int height) {
  // The limit bounds the time that a wild coordinate can take.
  const auto fine = [](double value, double side) {
    return static_cast<int64_t>(std::trunc((kFineSteps * std::clamp(value, -side, 2 * side)) + 0.5));
  };
  std::vector<PixelRun> runs;
  for (const std::vector<double>& outline : outlines) {
    const size_t count = outline.size() / 2;
    const auto corner = [&](size_t i) {
      return FinePoint{fine(outline[2 * (i % count)], width), fine(outline[(2 * (i % count)) + 1], height)};
    };
    std::vector<int64_t> crossings;
    for (size_t i = 0; i < count; ++i) AddCrossings(corner(i), corner(i + 1), width, height, crossings);
    std::ranges::sort(crossings);
    for (size_t i = 0; i + 1 < crossings.size(); i += 2) runs.push_back({crossings[i], crossings[i + 1]});
  }
  std::ranges::sort(runs);
  return MaskOfRuns(runs, width, height);
}

std::string EncodeRuns(const InstanceMask& mask) {
  std::string text;
  for (size_t i = 0; i < mask.runs.size(); ++i) {
    int64_t rest = int64_t{mask.runs[i]} - (i >= kFirstDifference ? mask.runs[i - 2] : 0);
    for (bool continues = true; continues;) {
      const int64_t digit = rest & kDigitMask;
      rest >>= kDigitBits;
      continues = rest != ((digit & kSignBit) != 0 ? -1 : 0);
      text += static_cast<char>('0' + digit + (continues ? kContinues : 0));
    }
  }
  return text;
}

std::vector<uint32_t> DecodeRuns(std::string_view text) {
  constexpr int kMostBits = 7 * kDigitBits;
  std::vector<uint32_t> runs;
  int64_t value = 0;
  int bits = 0;
  bool is_valid = true;
  for (const char letter : text) {
    const int64_t digit = letter - '0';
    is_valid = is_valid && digit >= 0 && digit < 2 * kContinues && bits < kMostBits;
    if (!is_valid) break;
    value |= (digit & kDigitMask) << bits;
    bits += kDigitBits;
    if ((digit & kContinues) != 0) continue;
    if ((digit & kSignBit) != 0) value -= int64_t{1} << bits;
    if (runs.size() >= kFirstDifference) value += runs[runs.size() - 2];
    is_valid = std::in_range<uint32_t>(value);
    runs.push_back(static_cast<uint32_t>(value));
    value = bits = 0;
  }
  if (!is_valid || bits > 0) ThrowInvalid("the mask's counts are not in COCO's encoding: encode it again");
  return runs;
}

std::vector<uint8_t> PixelsOf(const InstanceMask& mask) {
  RequirePictureSize(mask.width, mask.height);
  std::vector<uint8_t> pixels(static_cast<size_t>(mask.width) * mask.height);
  for (const auto& [first, end] : ObjectRuns(mask)) {
    for (int64_t place = first; place < end; ++place)
      pixels[(place % mask.height * mask.width) + (place / mask.height)] = 1;
  }
  return pixels;
}

double OverlapOf(const InstanceMask& a, const InstanceMask& b, bool is_crowd) {
  const std::vector<PixelRun> first = ObjectRuns(a);
  const std::vector<PixelRun> second = ObjectRuns(b);
  int64_t shared = 0;
  for (auto one = first.begin(), other = second.begin(); one != first.end() && other != second.end();) {
    shared += std::max<int64_t>(0, std::min(one->end, other->end) - std::max(one->first, other->first));
    ++(one->end < other->end ? one : other);
  }
  const int64_t whole = AreaOf(first) + (is_crowd ? 0 : AreaOf(second) - shared);
  return shared > 0 ? static_cast<double>(shared) / static_cast<double>(whole) : 0;
}

InstanceMask PlacedAt(const InstanceMask& mask, int left, int top, int width, int height) {
  std::vector<PixelRun> runs;
  for (auto [first, end] : ObjectRuns(mask)) {
    while (first < end) {
      const int64_t row = first % mask.height;
      const int64_t length = std::min(end - first, mask.height - row);
      const int64_t place = (((first / mask.height) + left) * height) + top + row;
      runs.push_back({place, place + length});
      first += length;
    }
  }
  return MaskOfRuns(runs, width, height);
}

}  // namespace assay
