// The percentiles that every benchmark reports.
#pragma once

#include "assay/bench.h"
#include "base/stopwatch.h"

namespace assay {

inline Latency LatencyOf(const std::vector<double>& times) {
  return {Percentile(times, 0), Percentile(times, 0.5), Percentile(times, 0.9), Percentile(times, 0.99)};
}

}  // namespace assay
