// Functions of one or two elements, for the device and the host. NaN stays NaN.
#pragma once

#include <cmath>

#include "backends/cuda/operand.h"
#include "base/operations.h"

namespace assay::cuda {

ASSAY_BOTH inline float Clamp(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

ASSAY_BOTH inline float Sigmoid(float x) { return 1 / (1 + expf(-x)); }
ASSAY_BOTH inline float Softplus(float x) { return Clamp(x, 0, kInfinity) + log1pf(expf(-fabsf(x))); }

ASSAY_BOTH inline float Activate(const Activation& activation, float x) {
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  switch (activation.kind) {
    case Activation::kNone:
      return x;
    case Activation::kClamp:
      return Clamp(x, alpha, beta);
    case Activation::kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case Activation::kHardSigmoid:
      return Clamp((alpha * x) + beta, 0, 1);
    case Activation::kHardSwish:
      return x * Clamp((alpha * x) + beta, 0, 1);
    case Activation::kElu:
      return x < 0 ? alpha * expm1f(x) : x;
    case Activation::kSigmoid:
      return Sigmoid(x);
    case Activation::kSilu:
      return x * Sigmoid(x);
    case Activation::kTanh:
      return tanhf(x);
    case Activation::kErf:
      return erff(x);
    case Activation::kGelu:
      return 0.5F * x * (1 + erff(0.70710678F * x));
    case Activation::kGeluTanh:
      return 0.5F * x * (1 + tanhf(0.79788456F * (x + (0.044715F * x * x * x))));
    case Activation::kSoftplus:
      return Softplus(x);
    case Activation::kMish:
      return x * tanhf(Softplus(x));
    case Activation::kExp:
      return expf(x);
    case Activation::kSqrt:
      return sqrtf(x);
    case Activation::kReciprocal:
      return 1 / x;
    case Activation::kAbs:
      return fabsf(x);
    case Activation::kNegate:
      return -x;
    case Activation::kLog:
      return logf(x);
    case Activation::kSin:
      return sinf(x);
    case Activation::kCos:
      return cosf(x);
    case Activation::kFloor:
      return floorf(x);
    case Activation::kCeil:
      return ceilf(x);
    case Activation::kTruncate:
      return truncf(x) + 0.0F;
    case Activation::kQuantize:
      return Clamp(rintf(x / alpha), -beta, 255 - beta) * alpha;
    case Activation::kRound:
      return Clamp(rintf(x), alpha, beta);
  }
  return x;
}

ASSAY_BOTH inline float Combine(BinaryKind kind, float a, float b) {
  switch (kind) {
    case BinaryKind::kAdd:
      return a + b;
    case BinaryKind::kSub:
      return a - b;
    case BinaryKind::kMul:
      return a * b;
    case BinaryKind::kDiv:
      return a / b;
    case BinaryKind::kMin:
      return a < b || std::isnan(a) ? a : b;
    case BinaryKind::kMax:
      return a > b || std::isnan(a) ? a : b;
    case BinaryKind::kPRelu:
      return a < 0 ? a * b : a;
    case BinaryKind::kEqual:
      return a == b ? 1 : 0;
    case BinaryKind::kNotEqual:
      return a != b ? 1 : 0;
    case BinaryKind::kLess:
      return a < b ? 1 : 0;
    case BinaryKind::kLessOrEqual:
      return a <= b ? 1 : 0;
  }
  return a;
}

// Applies the epilogue to `value`. Its residual is `other`, combined by the operation `kind`.
ASSAY_BOTH inline float Finish(const Epilogue& epilogue, BinaryKind kind, float value, float other) {
  if (epilogue.residual == Residual::kBeforeActivation) value = Combine(kind, value, other);
  value = Activate(epilogue.activation, value);
  return epilogue.residual == Residual::kAfterActivation ? Combine(kind, value, other) : value;
}

}  // namespace assay::cuda
