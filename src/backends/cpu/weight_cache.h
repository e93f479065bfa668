// Packed weights, shared between the plans for different batch sizes.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "assay/tensor.h"

namespace assay {

class WeightCache {
 public:
  // Returns the floats cached under `key`, which names the content and the packing. On a miss, `pack` fills
  // in `count` zeroed floats. The pointer lives as long as the cache. Several threads may pack at once.
  const float* Get(const std::string& key, int64_t count, const std::function<void(Tensor&)>& pack);

 private:
  std::mutex mutex_;
  std::map<std::string, Tensor> packed_;
};

}  // namespace assay
