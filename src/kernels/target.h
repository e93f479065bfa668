// The instruction set that kernels run on: the best that the processor has.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace assay {

struct VectorUnit {
  std::string name;  // Such as "AVX2".
  int lanes = 0;     // Floats in a vector.
  int panel = 0;     // The most columns that Multiply takes: a whole number of vectors.
};

VectorUnit CurrentVectorUnit();

// Highway's bits for the targets that were compiled and that this processor has, for tests to force.
std::vector<int64_t> AvailableTargets();

}  // namespace assay
