// Packed weights, shared between the plans for different batches and input sizes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "assay/tensor.h"

namespace assay {

class WeightCache {
 public:
  // Returns the floats cached under `key`, which names the content and the packing. On a miss, `pack` fills
  // in `count` zeroed floats. The pointer lives as long as the cache. Several threads may pack at once.
  const float* Get(const std::string& key, int64_t count, const std::function<void(Tensor&)>& pack);

 private:
  float* Allocate(int64_t count);

  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> slabs_;
  std::span<float> room_;  // The rest of the last slab.
  std::map<std::string, const float*> packed_;
};

}  // namespace assay
