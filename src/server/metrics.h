// Counts for Prometheus.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>

#include "server/batcher.h"

namespace assay::server {

class Metrics {
 public:
  // `model` is empty for a request that runs none. A client's own text must never become a label.
  void Count(const std::string& model, int status, double seconds);

  std::string Format(const std::map<std::string, const Batcher*>& loaded) const;

 private:
  static constexpr std::array kBounds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                         0.25,  0.5,    1.0,   2.5,  5.0,   10.0, 30.0};

  struct Times {
    std::array<int64_t, kBounds.size()> within{};
    int64_t count = 0;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, int64_t> replies_;
  std::map<std::string, Times> times_;
};

}  // namespace assay::server
