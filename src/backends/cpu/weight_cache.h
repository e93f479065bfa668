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
  // `key` names the content and the packing. The first time, `pack` fills in `count` zeroed floats.
  // They stay where they are for as long as the cache lives. Several threads may pack at once.
  const float* Get(const std::string& key, int64_t count, const std::function<void(Tensor&)>& pack);

 private:
  std::mutex mutex_;
  std::map<std::string, Tensor> packed_;
};

}  // namespace assay
