// Kernels for testing a candidate convolution: one generates its input, and one checks its output.
#pragma once

#include "backends/cuda/step_kernels.h"

namespace assay::cuda {

// Values between -scale and scale, which FP16 holds exactly.
struct NoiseKernel {
  static constexpr int kLanes = 1;

  PictureSize size;
  Operand output;
  float scale = 1;

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    uint32_t hash = (index + 1) * 2654435761U;
    hash = (hash ^ (hash >> 15)) * 2654435761U;
    const Element at = size.ElementAt(index);
    output.Store(output.At(at.sample, at.channel, at.y, at.x),
                 scale * ((static_cast<float>(hash >> 24) / 128) - 1));
  }
};

// Compares a sample of a convolution's output with the plain sum of its products.
struct ConvCheckKernel {
  static constexpr int kLanes = 1;

  ConvKernel conv;  // Its output is read, and not written.
  uint32_t elements = 0;
  float tolerance = 0;  // Relative to the L2 norm of the summed terms.
  int* has_mismatch = nullptr;

  // The first and the last element, then a scatter. The multiplier is a prime, so no element comes twice.
  ASSAY_BOTH uint32_t ElementFor(uint32_t index) const {
    return index == 1 ? elements - 1 : static_cast<uint32_t>(index * uint64_t{2654435761} % elements);
  }

  ASSAY_BOTH void operator()(uint32_t index, Lanes /*lanes*/) const {
    constexpr float kNearHalfOverflow = 3e4F;
    constexpr float kHalfUnderflow = 2e-7F;
    const Element at = conv.output_size.ElementAt(ElementFor(index));
    const float residual = conv.ResidualAt(at);
    float sum = conv.BiasAt(at);
    float squares = (sum * sum) + (residual * residual);
    conv.ForEachProduct(at, [&](float product) {
      sum += product;
      squares += product * product;
    });
    // An activation may be steep or have steps, so the allowed error goes through it too.
    const float slack = (tolerance * (sqrtf(squares) + fabsf(sum))) + kHalfUnderflow;
    float low = kInfinity;
    float high = -kInfinity;
    for (int side = -1; side <= 1; ++side) {
      const float moved = sum + (static_cast<float>(side) * slack);
      const float value = Finish(conv.epilogue, BinaryKind::kAdd, moved, residual);
      if (!(fabsf(value) < kNearHalfOverflow && fabsf(moved) < kNearHalfOverflow)) return;
      low = fminf(low, value);
      high = fmaxf(high, value);
    }
    const float margin = slack + (tolerance * fmaxf(fabsf(low), fabsf(high)));
    const float actual = conv.output.Load(conv.output.At(at.sample, at.channel, at.y, at.x));
    if (!(actual >= low - margin && actual <= high + margin)) *has_mismatch = 1;
  }
};

}  // namespace assay::cuda
