// Plain descriptions of operations, shared by the graph, the plan and the kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace assay {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// An elementwise function.
struct Activation {
  enum Kind : uint8_t {
    kNone,
    kClamp,        // Between alpha and beta. ReLU is the clamp from 0 to infinity.
    kLeakyRelu,    // alpha is the slope below zero.
    kHardSigmoid,  // alpha * x + beta, clamped between 0 and 1.
    kHardSwish,    // x * kHardSigmoid(x).
    kElu,          // alpha * (exp(x) - 1) below zero.
    kSigmoid,
    kSilu,
    kTanh,
    kErf,
    kGelu,
    kGeluTanh,
    kSoftplus,
    kMish,
    kExp,
    kSqrt,
    kReciprocal,
    kAbs,
    kNegate,
    kLog,
    kSin,
    kCos,
    kFloor,
    kCeil,
    kTruncate,  // Rounds towards zero. Like an integer, the result is never -0.
    kQuantize,  // Quantises and dequantises again, with QuantParams{alpha, beta}.
    kRound,     // Halves go to even. The result is clamped between alpha and beta.
  };

  Kind kind = kNone;
  float alpha = 0;
  float beta = 0;

  bool operator==(const Activation&) const = default;
};

inline constexpr Activation kRelu = {Activation::kClamp, 0, kInfinity};

std::string_view NameOf(const Activation& activation);

// The scale and zero point of a uint8 tensor: the integer n stands for (n - zero) * scale.
struct QuantParams {
  float scale = 1;
  int zero = 0;

  bool operator==(const QuantParams&) const = default;
};

constexpr Activation RoundingTo(QuantParams quant) {
  return {Activation::kQuantize, quant.scale, static_cast<float>(quant.zero)};
}

// The run length and the sum limit of narrow weights: see kernels/multiply_int8.h.
inline constexpr int kInt8Run = 8;
inline constexpr int kNarrowSum = 128;

// Where a layer adds another tensor to its result.
enum class Residual : uint8_t { kNone, kBeforeActivation, kAfterActivation };

// The activation and residual Add that are fused into a layer, and applied while its result is in the cache.
struct Epilogue {
  Activation activation;
  Residual residual = Residual::kNone;

  bool operator==(const Epilogue&) const = default;
};

// A comparison gives 1 or 0. Only kNotEqual is true of a NaN.
enum class BinaryKind : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kPRelu,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual
};
enum class TernaryKind : uint8_t {
  kMulAdd,  // a * b + c
  kSelect,  // a != 0 ? b : c
};
enum class ReduceKind : uint8_t { kSum, kMean, kMax, kMin, kVariance };
enum class PoolKind : uint8_t { kMax, kAverage, kAverageWithPadding };

// A sliding window along one axis. Tap t of output i reads input i * stride + t * dilation - pad_before.
struct WindowAxis {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;

  int Extent() const { return ((size - 1) * dilation) + 1; }
  int Start(int output) const { return (output * stride) - pad_before; }

  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  WindowAxis y;
  WindowAxis x;

  int Taps() const { return y.size * x.size; }

  bool operator==(const Window&) const = default;
};

// An axis that a gather indexes. An index runs from -length to length - 1, and a negative one counts from the
// end.
struct IndexedAxis {
  int64_t length = 0;
  int64_t stride = 0;
};

// The order of a TopK or an ArgMax.
struct Ranking {
  bool largest_first = true;
  bool ties_go_to_last = false;
  bool nan_first = true;  // Or else last.
};

// How GridSample reads a picture at coordinates from -1 to 1.
struct Sampling {
  enum Padding : uint8_t { kZeros, kBorder, kReflection };

  bool nearest = false;  // Or else bilinear.
  Padding padding = kZeros;
  bool align_corners = false;
};

// What attention does to its scores with one more operand, before the softmax.
struct ScoreMask {
  enum Kind : uint8_t { kAdd, kFillWhereTrue, kFillWhereFalse };

  Kind kind = kAdd;
  float fill = 0;
};

inline constexpr size_t kMostScoreMasks = 4;

// One output position of a resize: (1 - weight) * input[low] + weight * input[high].
struct ResizeTap {
  int low = 0;
  int high = 0;
  float weight = 0;
};

}  // namespace assay
