#include "base/operations.h"

#include <array>

namespace assay {

std::string_view NameOf(const Activation& activation) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"none", "clamp", "leaky_relu", "hard_sigmoid", "hard_swish", "elu",      "sigmoid",
       "silu", "tanh",  "erf",        "gelu",         "gelu_tanh",  "softplus", "mish",
       "exp",  "sqrt",  "reciprocal", "abs",          "negate",     "log",      "sin",
       "cos",  "floor", "ceil",       "truncate",     "quantize",   "round"});
  static_assert(kNames.size() == Activation::kRound + 1);
  return activation == kRelu ? "relu" : kNames.at(activation.kind);
}

}  // namespace assay
