// How our GPU kernels see memory. Like the kernels, it compiles for the device and for the host.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define ASSAY_BOTH __host__ __device__
#else
#define ASSAY_BOTH
#endif

#if defined(__x86_64__) && !defined(__FLT16_MAX__) && !defined(__CUDACC__)
#include <immintrin.h>
#endif

namespace assay::cuda {

#ifdef __CUDACC__
using Half = __half;
#elif defined(__aarch64__)
using Half = __fp16;  // GCC has _Float16 for C++ there only from version 13.
#elif defined(__FLT16_MAX__)
using Half = _Float16;
#else
// GCC 11 has no such type on x86-64.
struct Half {
  Half() = default;
  [[gnu::target("f16c")]] explicit Half(float value) : bits(_cvtss_sh(value, _MM_FROUND_TO_NEAREST_INT)) {}
  [[gnu::target("f16c")]] explicit operator float() const { return _cvtsh_ss(bits); }
  uint16_t bits;
};
#endif

inline constexpr int kMostAxes = 8;

// Elements are FP16 or FP32 in memory, and always FP32 in arithmetic.
struct Operand {
  void* data = nullptr;
  bool half = false;
  int64_t strides[kMostAxes] = {};

  ASSAY_BOTH float Load(int64_t offset) const {
    return half ? static_cast<float>(static_cast<const Half*>(data)[offset])
                : static_cast<const float*>(data)[offset];
  }

  ASSAY_BOTH void Store(int64_t offset, float value) const {
    if (half) {
      static_cast<Half*>(data)[offset] = static_cast<Half>(value);
    } else {
      static_cast<float*>(data)[offset] = value;
    }
  }

  // For a picture, which is [N, C, H, W].
  ASSAY_BOTH int64_t At(int sample, int channel, int y, int x) const {
    return (sample * strides[0]) + (channel * strides[1]) + (y * strides[2]) + (x * strides[3]);
  }
};

// The leading axes of a kernel's operands. An index counts through them, the last one fastest.
struct Axes {
  int rank = 0;
  uint32_t lengths[kMostAxes] = {};

  // Adds each operand's offset at that index to `offsets`.
  template <int kCount>
  ASSAY_BOTH void Locate(uint32_t index, const Operand* const (&operands)[kCount],
                         int64_t (&offsets)[kCount]) const {
    for (int axis = rank - 1; axis >= 0; --axis) {
      const uint32_t place = index % lengths[axis];
      index /= lengths[axis];
      for (int i = 0; i < kCount; ++i) offsets[i] += place * operands[i]->strides[axis];
    }
  }
};

// Lines along the last axis of an input and an output.
struct LinePairs {
  Axes axes;  // Of the lines' starts.
  Operand output;
  Operand input;
  uint32_t length = 0;  // Of an input line.
  int64_t output_step = 0;
  int64_t input_step = 0;
};

// One element of a picture. An index counts through channels first, so that neighbouring threads read
// neighbours.
struct Element {
  int sample;
  int channel;
  int y;
  int x;
};

struct PictureSize {
  int channels = 0;
  int height = 0;
  int width = 0;

  ASSAY_BOTH Element ElementAt(uint32_t index) const {
    const uint32_t pixel = index / channels;
    const uint32_t line = pixel / width;
    return {static_cast<int>(line / height), static_cast<int>(index % channels),
            static_cast<int>(line % height), static_cast<int>(pixel % width)};
  }
};

// The threads that share one index: a warp on the device, and a single thread on the host.
struct Lanes {
  int lane = 0;
  int count = 1;

  // Reduces a value across the lanes. Every lane gets the result.
  template <typename Join>
  ASSAY_BOTH float Across(float value, [[maybe_unused]] const Join& join) const {
#ifdef __CUDA_ARCH__
    for (int distance = count / 2; distance > 0; distance /= 2)
      value = join(value, __shfl_xor_sync(0xFFFFFFFFU, value, distance));
#endif
    return value;
  }
};

}  // namespace assay::cuda
