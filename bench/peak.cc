// Prints the GFLOP/s of nothing but fused multiply-adds in registers: assay-peak THREADS
#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peak.cc"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Returns the operations that it did.
double MultiplyAdd(int steps) {
  constexpr int kChains = 12;  // More than any core's latency times its units.
  const hn::ScalableTag<float> tag;
  static volatile float sink = 0.5F;
  const auto factor = hn::Set(tag, sink);
  hn::Vec<decltype(tag)> sums[kChains];
  for (auto& sum : sums) sum = hn::Set(tag, sink);
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (const auto& sum : sums) sink = hn::GetLane(sum) / 2;
  return 2.0 * steps * kChains * static_cast<double>(hn::Lanes(tag));
}

}  // namespace
}  // namespace assay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay {
namespace {

HWY_EXPORT(MultiplyAdd);

double Measure(int threads) {
  constexpr int kSteps = 10'000'000;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> others(threads - 1);
  for (std::jthread& other : others) other = std::jthread([] { HWY_DYNAMIC_DISPATCH(MultiplyAdd)(kSteps); });
  const double operations = HWY_DYNAMIC_DISPATCH(MultiplyAdd)(kSteps) * threads;
  others.clear();
  return operations /
         std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  const int threads = std::max(1, argc > 1 ? std::stoi(argv[1]) : 1);
  double best = 0;
  for (int attempt = 0; attempt < 30; ++attempt) best = std::max(best, assay::Measure(threads));
  std::cout << best << '\n';
}
#endif
