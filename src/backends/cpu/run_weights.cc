#include "backends/cpu/run_weights.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backends/cpu/narrow_runs.h"
#include "base/element_type.h"
#include "base/format.h"
#include "base/hash.h"
#include "kernels/amx.h"
#include "kernels/convert.h"
#include "kernels/multiply_int8.h"

namespace assay {
namespace {

// Returns some output channels' weights as 16-bit elements: integers, or the bits of BF16.
Tensor ShortWeights(const ConvOp& conv, bool is_bf16, int first, int count) {
  const Tensor& all = is_bf16 ? conv.weights : conv.quantized_weights.value().integers;
  const Tensor some = all.Rows(first, count);
  if (!is_bf16) return some.As(DataType::kInt16);
  Tensor bits = Tensor::Uninitialized(DataType::kInt16, some.shape());
  RoundRowsToBf16({1, some.size()}, {some.values<float>().data()},
                  {reinterpret_cast<uint16_t*>(bits.bytes().data())});
  return bits;
}

// Returns [width][elements along the order]. A grouped layer's weights are zero for the other groups' inputs.
std::vector<int16_t> InSumOrder(const ConvOp& conv, const SumOrder& order, const Panels& panels, int panel) {
  const Shape& shape = conv.weights.shape();
  const int64_t depth = order.bytes / order.element_bytes;
  const int taps = conv.window.Taps();
  const Tensor weights = ShortWeights(conv, order.is_bf16, panels.First(panel), panels.Columns(panel));
  std::vector<int16_t> ordered(panels.Width(panel) * depth);
  for (int64_t column = 0; column < panels.Columns(panel); ++column) {
    const int64_t first_input = (panels.First(panel) + column) / (shape[0] / conv.groups) * shape[1];
    const int16_t* filter = &weights.values<int16_t>()[column * shape[1] * taps];
    for (int tap = 0; tap < taps; ++tap) {
      const int64_t start = (tap / order.taps_in_segment * order.segment_bytes) +
                            (tap % order.taps_in_segment * order.pixel_bytes);
      int16_t* to = &ordered[(column * depth) + (start / order.element_bytes) + first_input];
      for (int64_t input = 0; input < shape[1]; ++input) to[input] = filter[(input * taps) + tap];
    }
  }
  return ordered;
}

// Appends the panel's runs to `packed` in their order, and returns their offsets. A run whose integers do not
// fit int8 comes again, with the rest.
std::vector<int32_t> PackRuns(std::vector<int16_t> ordered, const SumOrder& order, int64_t width,
                              std::vector<std::byte>& packed) {
  const int64_t depth = order.bytes / order.element_bytes;
  std::vector<int32_t> offsets;
  for (int32_t start = 0; start < order.bytes; start += order.run_bytes) {
    for (int left = 1; left != 0;) {
      left = 0;
      const size_t size = packed.size();
      packed.resize(size + (order.run_bytes * width));
      std::byte* to = &packed[size];
      for (int64_t byte = start; byte < start + order.run_bytes; byte += 4) {
        for (int64_t column = 0; column < width; ++column, to += 4) {
          int16_t* weights = &ordered[(column * depth) + (byte / order.element_bytes)];
          if (order.element_bytes == 2) std::memcpy(to, weights, 4);
          for (int i = 0; order.element_bytes == 1 && i < 4; ++i) {
            const int addend = std::clamp<int>(weights[i], INT8_MIN, INT8_MAX);
            to[i] = static_cast<std::byte>(addend);
            left |= weights[i] = static_cast<int16_t>(weights[i] - addend);
          }
        }
      }
      const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
      const bool is_only_one = offsets.empty() && start + order.run_bytes == order.bytes;
      if (!is_only_one && std::ranges::all_of(std::span(packed).subspan(size), is_zero)) {
        packed.resize(size);
        continue;
      }
      offsets.push_back(start);
      if (order.run_bytes == kInt8Run) offsets.push_back(start + 4);
    }
  }
  return offsets;
}

}  // namespace

// A picture's few channels are not padded, so that a run can take several of its pixels.
SumOrder::SumOrder(const ConvOp& conv, ConvAlgorithm algorithm)
    : is_bf16(IsBf16(algorithm)),
      element_bytes(is_bf16 || algorithm == ConvAlgorithm::kInt8Widened ? 2 : 1),
      run_bytes(UsesTiles(algorithm) ? kAmxRunBytes : kInt8Run),
      pixel_bytes(conv.weights.shape()[1] * conv.groups * element_bytes),
      taps_in_segment(conv.window.x.dilation == 1 ? conv.window.x.size : 1) {
  if (is_bf16 || pixel_bytes > int64_t{4} * element_bytes) pixel_bytes = RoundUp(pixel_bytes, kInt8Run);
  segment_bytes = RoundUp(taps_in_segment * pixel_bytes, kInt8Run);
  bytes = RoundUp(conv.window.Taps() / taps_in_segment * segment_bytes, run_bytes);
}

std::string KeyOfIntegers(const ConvOp& conv) {
  const Tensor& integers = conv.quantized_weights.value().integers;
  return Format("{} {} {}", HashOf(BytesOf(integers)), NameOf(integers.type()),
                ToString(conv.weights.shape()));
}

const RunWeights& PackRunWeights(const ConvOp& conv, const SumOrder& order, const Panels& panels,
                                 WeightCache& cache) {
  const std::string key = Format(
      "runs {} {} {} {} {}",
      order.is_bf16 ? HashOf(BytesOf(conv.weights)) + ToString(conv.weights.shape()) : KeyOfIntegers(conv),
      conv.groups, order.taps_in_segment, order.run_bytes, order.element_bytes);
  return cache.GetObject(key, [&] {
    RunWeights result = {.sums = std::vector<int32_t>(panels.padded_columns())};
    std::vector<std::byte> packed;
    packed.reserve(conv.groups == 1 ? panels.padded_columns() * order.bytes : 0);
    std::vector<size_t> offsets;
    constexpr int kPanelsInTrial = 16;
    int run_words = 2;
    const bool is_narrow = order.element_bytes == 1 && order.run_bytes == kInt8Run && NeedsNarrowWeights();
    for (int panel = 0; panel < panels.count(); ++panel) {
      std::vector<int16_t> ordered = InSumOrder(conv, order, panels, panel);
      for (int64_t column = 0; !order.is_bf16 && column < panels.Columns(panel); ++column) {
        const int64_t depth = order.bytes / order.element_bytes;
        const auto filter = std::span(ordered).subspan(column * depth, depth);
        result.sums[panels.First(panel) + column] = std::accumulate(filter.begin(), filter.end(), 0);
      }
      offsets.push_back(packed.size());
      // A trial on one panel in a few decides for them all.
      if (is_narrow && panel % kPanelsInTrial == 0) run_words = BestRunWords(ordered, panels.Width(panel));
      std::vector<int32_t> runs = is_narrow
                                      ? PackNarrowRuns(ordered, panels.Width(panel), run_words, packed)
                                      : PackRuns(std::move(ordered), order, panels.Width(panel), packed);
      if (panel == 0 || runs != result.run_lists.back()) result.run_lists.push_back(std::move(runs));
      result.panels.push_back({.run_list = result.run_lists.size() - 1, .run_words = run_words});
    }
    const float* resident = cache.Get(key, std::ssize(packed) / 4, [&](Tensor& target) {
      std::ranges::copy(packed, target.bytes().begin());
    });
    for (size_t panel = 0; panel < offsets.size(); ++panel)
      result.panels[panel].weights = reinterpret_cast<const std::byte*>(resident) + offsets[panel];
    return result;
  });
}

ChannelTerms::ChannelTerms(const ConvOp& conv, bool is_scaled, int padded_channels)
    : scales(is_scaled ? padded_channels : 0), bias(padded_channels) {
  std::ranges::copy(conv.bias.values<float>(), bias.begin());
  for (int64_t channel = 0; is_scaled && channel < conv.bias.size(); ++channel)
    scales[channel] = conv.quantized_weights.value().RowScale(channel);
}

}  // namespace assay
