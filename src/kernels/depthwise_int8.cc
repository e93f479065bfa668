// This kernel is also compiled for VNNI.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3_DL | HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))

#include "kernels/depthwise_int8.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_int8.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

using LaneBytes = hn::Rebind<uint8_t, Tag>;

// One vector of channels of the padded input: [word row][x][lanes].
struct Interleaved {
  int32_t* words = nullptr;
  int top = 0;  // The input row that the first word starts with.
  int word_rows = 0;
  int length = 0;  // Pixels in a row.
};

template <int kRowsInWord, bool kIsWhole>
HWY_INLINE void Interleave(const Int8Depthwise& job, int64_t channel, const Interleaved& target) {
  const ImageView<const uint8_t> input = job.input;
  const size_t count = std::min<int64_t>(kLanes, input.channels - channel);
  alignas(64) uint8_t zeros[kLanes];
  std::ranges::fill(zeros, job.zero);
  const auto word_of = [&](const uint8_t* const(&rows)[kRowsInWord]) HWY_ATTR {
    Words word = hn::Zero(Integers());
    ASSAY_UNROLL
    for (int i = 0; i < kRowsInWord; ++i) {
      const auto bytes = kIsWhole ? hn::LoadU(LaneBytes(), rows[i]) : hn::LoadN(LaneBytes(), rows[i], count);
      word = hn::Or(word, hn::ShiftLeftSame(hn::PromoteTo(Integers(), bytes), i * 32 / kRowsInWord));
    }
    return kRowsInWord == 4 ? ForDots(word) : word;
  };
  const uint8_t* rows[kRowsInWord];
  std::ranges::fill(rows, zeros);
  const Words padding = word_of(rows);
  const int first = std::min(job.window.x.pad_before, target.length);
  const int end = std::min(first + input.width, target.length);
  int32_t* to = target.words;
  for (int word_row = 0; word_row < target.word_rows; ++word_row) {
    ptrdiff_t steps[kRowsInWord];
    ASSAY_UNROLL
    for (int i = 0; i < kRowsInWord; ++i) {
      const int y = target.top + (word_row * kRowsInWord) + i;
      const bool is_inside = y >= 0 && y < input.height;
      rows[i] = is_inside ? input.At(y, 0) + channel : zeros;
      steps[i] = is_inside ? input.pixel_stride : 0;
    }
    for (int x = 0; x < first; ++x, to += kLanes) hn::StoreU(padding, Integers(), to);
    _Pragma("GCC unroll 2") for (int x = first; x < end; ++x, to += kLanes) {
      hn::StoreU(word_of(rows), Integers(), to);
      ASSAY_UNROLL
      for (int i = 0; i < kRowsInWord; ++i) rows[i] += steps[i];
    }
    for (int x = end; x < target.length; ++x, to += kLanes) hn::StoreU(padding, Integers(), to);
  }
}

template <int kRowsInWord>
HWY_INLINE Words AddWordProducts(Words sums, Words inputs, Words weights) {
  return kRowsInWord == 4 ? AddDots(sums, inputs, weights) : AddShortPairs(sums, inputs, weights);
}

// A row's last tile may go past its end, into the next row, which is written later. kStride 0 is any stride.
template <int kRowsInWord, int kPixels, int kStride>
HWY_FLATTEN void SumTaps(const Int8Depthwise& job, int64_t channel, const Interleaved& source) {
  const ptrdiff_t step = (kStride > 0 ? kStride : job.window.x.stride) * kLanes;
  const ptrdiff_t pixel_sums = RoundUp(int64_t{job.input.channels}, kLanes);
  const ptrdiff_t line = source.length * kLanes;
  const size_t most_taps = job.taps.size() / kRowsInWord;
  const int width = job.width;
  const Words start = hn::Mul(LoadWords(job.weight_sums + channel),
                              hn::Set(Integers(), (kRowsInWord == 4 ? kDotInputOffset : 0) - job.zero));
  for (int row = 0; row < job.rows; ++row) {
    const int top = row * job.window.y.stride;
    const size_t place = top % kRowsInWord;
    const auto taps = job.taps.subspan(place * most_taps, job.tap_counts[place]);
    const int32_t* const weights = job.weights + (channel * job.taps.size()) + (place * most_taps * kLanes);
    const int32_t* corner = source.words + (top / kRowsInWord * line);
    RawSum* to = job.sums + (ptrdiff_t{row} * width * pixel_sums) + channel;
    for (int x = 0; x < width; x += kPixels, corner += kPixels * step) {
      Words sums[kPixels];
      std::ranges::fill(sums, start);
      const int32_t* next_weights = weights;
      for (const DepthwiseTap tap : taps) {
        const int32_t* inputs = corner + (tap.word_row * line) + (tap.x * kLanes);
        const Words some = LoadWords(next_weights);
        next_weights += kLanes;
        ASSAY_UNROLL
        for (int i = 0; i < kPixels; ++i)
          sums[i] = AddWordProducts<kRowsInWord>(sums[i], LoadWords(inputs + (i * step)), some);
      }
      ASSAY_UNROLL
      for (int i = 0; i < kPixels; ++i, to += pixel_sums) hn::StoreU(sums[i], Integers(), to);
    }
  }
}

template <int kRowsInWord>
void ConvolveBy(const Int8Depthwise& job) {
  constexpr int kFewestPixels = 5;
  static constexpr auto kSums = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&SumTaps<kRowsInWord, kFewestPixels + (kIndex / 3), kIndex % 3>...};
  }(std::make_integer_sequence<int, 3 * (kDepthwiseSlack - kFewestPixels + 1)>());
  const Window& window = job.window;
  const int pixels = std::max(kFewestPixels, DivideUp(job.width, DivideUp(job.width, kDepthwiseSlack)));
  const auto sum = kSums[((pixels - kFewestPixels) * 3) + (window.x.stride <= 2 ? window.x.stride : 0)];
  const Interleaved interleaved = {
      .words = job.scratch,
      .top = window.y.Start(job.first_row),
      .word_rows = DivideUp(((job.rows - 1) * window.y.stride) + window.y.Extent(), kRowsInWord),
      .length = ((RoundUp(job.width, pixels) - 1) * window.x.stride) + window.x.Extent()};
  for (int64_t channel = 0; channel < job.input.channels; channel += kLanes) {
    channel + kLanes <= job.input.channels ? Interleave<kRowsInWord, true>(job, channel, interleaved)
                                           : Interleave<kRowsInWord, false>(job, channel, interleaved);
    sum(job, channel, interleaved);
  }
}

int RowsInWord() { return HasDotProducts() ? 4 : 2; }

void ConvolveDepthwiseBand(const Int8Depthwise& job) {
  HasDotProducts() ? ConvolveBy<4>(job) : ConvolveBy<2>(job);
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(RowsInWord);
HWY_EXPORT(ConvolveDepthwiseBand);

int DepthwiseRowsInWord() { return HWY_DYNAMIC_DISPATCH(RowsInWord)(); }

int64_t DepthwiseScratchSize(const Window& window, int rows, int width, int lanes) {
  const int64_t word_rows =
      DivideUp(((rows - 1) * window.y.stride) + window.y.Extent(), DepthwiseRowsInWord());
  return word_rows * ((int64_t{width + kDepthwiseSlack} * window.x.stride) + window.x.Extent()) * lanes;
}

void ConvolveInt8Depthwise(const Int8Depthwise& job) { HWY_DYNAMIC_DISPATCH(ConvolveDepthwiseBand)(job); }

}  // namespace assay
#endif
