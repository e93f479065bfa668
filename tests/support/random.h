// Seeded test data, the same on every machine.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

#include "assay/tensor.h"

namespace assay {

// The standard fixes the generator's output, but not that of its distributions.
class Random {
 public:
  explicit Random(int seed) : generator_(seed) {}

  // Both ends are included.
  int Between(int64_t low, int64_t high) { return static_cast<int>(low + (generator_() % (high - low + 1))); }
  bool OneIn(int count) { return Between(1, count) == 1; }
  // From -1 to 1.
  float Real() { return (static_cast<float>(generator_() >> 8) / (1 << 23)) - 1; }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

  std::vector<int> Permutation(int count) {
    std::vector<int> order;
    for (int i = 0; i < count; ++i) {
      order.push_back(i);
      std::swap(order[i], order[Between(0, i)]);
    }
    return order;
  }

  Tensor Floats(const Shape& shape, float scale = 1, float centre = 0) {
    Tensor tensor = Tensor::Uninitialized(DataType::kFloat32, shape);
    for (float& value : tensor.values<float>()) value = centre + (scale * Real());
    return tensor;
  }

 private:
  std::mt19937 generator_;
};

// Calls property(random) for `count` seeds from ASSAY_TEST_SEED, or from 0, and stops at a failure.
template <typename Property>
void ForEachSeed(int count, const Property& property) {
  const char* chosen = std::getenv("ASSAY_TEST_SEED");
  const int first = chosen == nullptr ? 0 : static_cast<int>(std::strtol(chosen, nullptr, 10));
  for (int seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "ASSAY_TEST_SEED=" << seed);
    Random random(seed);
    EXPECT_NO_THROW(property(random));
  }
}

}  // namespace assay
