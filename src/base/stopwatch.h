// Elapsed time.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace assay {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Returns the nearest-rank percentile. `share` is from 0 to 1.
inline double Percentile(std::vector<double> times, double share) {
  std::ranges::sort(times);
  const auto rank = static_cast<size_t>(std::ceil(share * static_cast<double>(times.size())));
  return times.at(std::max<size_t>(rank, 1) - 1);
}

}  // namespace assay
