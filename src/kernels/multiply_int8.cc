// This kernel is also compiled for VNNI.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3_DL | HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))

#include "kernels/multiply_int8.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_int8.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "kernels/run_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

HWY_INLINE Words StartOfColumns(const RunMatmul& matmul, int64_t column, int input_offset) {
  return hn::Mul(LoadWords(matmul.weight_sums + column), hn::Set(Integers(), input_offset - matmul.zero));
}

// Keeps GCC from putting off this value's last instruction, for which it would run out of registers.
template <typename V>
HWY_INLINE void Settle(V& value) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR
  asm volatile("" : "+v"(value.raw));
#else
  static_cast<void>(value);
#endif
}

// For processors without dot products. On x86 the weights must be narrow.
struct PairArithmetic {
  static constexpr int kMostRows = 4;  // Beside the sums, registers hold the run's weights.
  static constexpr int kRunWords = 2;

  HWY_INLINE static Words Start(const RunMatmul& matmul, int64_t column) {
    return StartOfColumns(matmul, column, 0);
  }

  HWY_INLINE static Words Add(Words sums, Words low, Words for_low, Words high, Words for_high) {
    const auto inputs = [](Words words) HWY_ATTR { return hn::BitCast(Bytes(), words); };
    const auto weights = [](Words words) HWY_ATTR { return hn::BitCast(SignedBytes(), words); };
    if constexpr (HWY_ARCH_X86) {
      const hn::Repartition<int16_t, Tag> shorts;
      const auto fours = hn::Add(hn::SatWidenMulPairwiseAdd(shorts, inputs(low), weights(for_low)),
                                 hn::SatWidenMulPairwiseAdd(shorts, inputs(high), weights(for_high)));
      return hn::Add(sums, hn::WidenMulPairwiseAdd(Integers(), fours, hn::Set(shorts, 1)));
    } else {
      sums = hn::SumOfMulQuadAccumulate(Integers(), inputs(low), weights(for_low), sums);
      return hn::SumOfMulQuadAccumulate(Integers(), inputs(high), weights(for_high), sums);
    }
  }

  template <int kRows, int kVectors>
  HWY_INLINE static void AddRun(const uint8_t* const (&rows)[kRows], const int32_t* offsets,
                                const std::byte* weights, Words (&sums)[kRows][kVectors]) {
    const ptrdiff_t first = offsets[0];
    const ptrdiff_t second = offsets[1];
#if HWY_TARGET == HWY_AVX2
    // This takes all 16 registers, with one vector of weights left in memory. GCC would spill the sums
    // instead.
    if constexpr (kVectors == 2) {
      const Words some[3] = {LoadWords(weights), LoadWords(weights + kVectorBytes),
                             LoadWords(weights + (2 * kVectorBytes))};
      const auto* last = reinterpret_cast<const __m256i_u*>(weights + (3 * kVectorBytes));
      ASSAY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        __m256i low = SplatWord(rows[r] + first).raw;
        __m256i high = SplatWord(rows[r] + second).raw;
        __m256i a;
        __m256i b;
        asm volatile(
            "vpmaddubsw %[w0], %[low], %[a]\n vpmaddubsw %[w2], %[high], %[b]\n"
            "vpmaddubsw %[w1], %[low], %[low]\n vpmaddubsw %[w3], %[high], %[high]\n"
            "vpaddw %[b], %[a], %[a]\n vpaddw %[high], %[low], %[low]\n"
            "vpmaddwd %[ones], %[a], %[a]\n vpmaddwd %[ones], %[low], %[low]\n"
            "vpaddd %[a], %[left], %[left]\n vpaddd %[low], %[right], %[right]"
            : [left] "+x"(sums[r][0].raw), [right] "+x"(sums[r][1].raw), [low] "+x"(low), [high] "+x"(high),
              [a] "=&x"(a), [b] "=&x"(b)
            : [w0] "x"(some[0].raw), [w1] "x"(some[1].raw), [w2] "x"(some[2].raw), [w3] "m"(*last),
              [ones] "x"(_mm256_set1_epi16(1)));
      }
      return;
    }
#endif
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Words low = SplatWord(rows[r] + first);
      const Words high = SplatWord(rows[r] + second);
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Add(sums[r][v], low, LoadWords(weights + (v * kVectorBytes)), high,
                         LoadWords(weights + ((kVectors + v) * kVectorBytes)));
      }
    }
  }
};

// For longer narrow runs. The registers hold the 16-bit sums of one run, and the 32-bit sums are in memory.
template <int kWords>
struct LongRunArithmetic {
  static constexpr int kMostRows = 6;
  static constexpr int kRunWords = kWords;
  using Shorts = hn::Repartition<int16_t, Tag>;

  HWY_INLINE static Words Start(const RunMatmul& matmul, int64_t column) {
    return StartOfColumns(matmul, column, 0);
  }

  template <int kRows, int kVectors>
  HWY_INLINE static void AddRun(const uint8_t* const (&rows)[kRows], const int32_t* offsets,
                                const std::byte* weights, Words (&sums)[kRows][kVectors]) {
    hn::Vec<Shorts> pairs[kRows * kVectors];
    ASSAY_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const ptrdiff_t offset = offsets[word];
      hn::Vec<SignedBytes> some[kVectors];
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v)
        some[v] = hn::BitCast(SignedBytes(), LoadWords(weights + (((word * kVectors) + v) * kVectorBytes)));
      ASSAY_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        const auto inputs = hn::BitCast(Bytes(), SplatWord(rows[i / kVectors] + offset));
        const auto products = hn::SatWidenMulPairwiseAdd(Shorts(), inputs, some[i % kVectors]);
        pairs[i] = word == 0 ? products : hn::Add(pairs[i], products);
        Settle(pairs[i]);
      }
    }
    ASSAY_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      Words& sum = sums[i / kVectors][i % kVectors];
      sum = hn::Add(sum, hn::WidenMulPairwiseAdd(Integers(), pairs[i], hn::Set(Shorts(), 1)));
    }
  }
};

struct WidenedArithmetic {
  static constexpr int kMostRows = 6;
  static constexpr int kRunWords = 2;

  HWY_INLINE static Words Start(const RunMatmul& matmul, int64_t column) {
    return StartOfColumns(matmul, column, 0);
  }

  template <int kRows, int kVectors>
  HWY_INLINE static void AddRun(const uint8_t* const (&rows)[kRows], const int32_t* offsets,
                                const std::byte* weights, Words (&sums)[kRows][kVectors]) {
    AddRunByWords(rows, offsets, weights, sums, [](Words sum, Words inputs, Words some) HWY_ATTR {
      sum = AddShortPairs(sum, inputs, some);
      Settle(sum);
      return sum;
    });
  }
};

struct DotArithmetic {
  static constexpr int kMostRows = HWY_ARCH_X86 ? 6 : 5;  // Arm holds both words' weights in registers.
  static constexpr int kRunWords = 2;

  HWY_INLINE static Words Start(const RunMatmul& matmul, int64_t column) {
    return StartOfColumns(matmul, column, kDotInputOffset);
  }

  template <int kRows, int kVectors>
  HWY_INLINE static void AddRun(const uint8_t* const (&rows)[kRows], const int32_t* offsets,
                                const std::byte* weights, Words (&sums)[kRows][kVectors]) {
#if HWY_TARGET & HWY_ALL_NEON
    // SDOT can take either word of the run from one register.
    ASSAY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const uint8x8_t run = veor_u8(vld1_u8(rows[r] + offsets[0]), vdup_n_u8(kDotInputOffset));
      ASSAY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        asm(".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %3.4b[0]\n sdot %0.4s, %2.16b, %3.4b[1]"
            : "+&w"(sums[r][v].raw)
            : "w"(LoadWords(weights + (v * kVectorBytes)).raw),
              "w"(LoadWords(weights + ((kVectors + v) * kVectorBytes)).raw), "w"(run));
      }
    }
#else
    AddRunByWords(rows, offsets, weights, sums,
                  [](Words sum, Words inputs, Words some) HWY_ATTR { return AddDots(sum, inputs, some); });
#endif
  }
};

void MultiplyInt8Panel(const RunMatmul& matmul) {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL) {
    if (matmul.run_words == 3) return MultiplyRuns<LongRunArithmetic<3>>(matmul);
    if (matmul.run_words == 4) return MultiplyRuns<LongRunArithmetic<4>>(matmul);
  }
  HasDotProducts() ? MultiplyRuns<DotArithmetic>(matmul) : MultiplyRuns<PairArithmetic>(matmul);
}

void MultiplyInt16Panel(const RunMatmul& matmul) { MultiplyRuns<WidenedArithmetic>(matmul); }

bool IsNarrow() { return HWY_ARCH_X86 && !HasDotProducts(); }

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {

HWY_EXPORT(MultiplyInt8Panel);
HWY_EXPORT(MultiplyInt16Panel);
HWY_EXPORT(IsNarrow);

bool NeedsNarrowWeights() { return HWY_DYNAMIC_DISPATCH(IsNarrow)(); }

void MultiplyInt8(const RunMatmul& matmul) { HWY_DYNAMIC_DISPATCH(MultiplyInt8Panel)(matmul); }

void MultiplyInt16(const RunMatmul& matmul) { HWY_DYNAMIC_DISPATCH(MultiplyInt16Panel)(matmul); }

}  // namespace assay
#endif
