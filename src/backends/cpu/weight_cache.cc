#include "backends/cpu/weight_cache.h"

#include <algorithm>

#include "base/memory.h"

namespace assay {

const float* WeightCache::Get(const std::string& key, int64_t count,
                              const std::function<void(Tensor&)>& pack) {
  std::unique_lock lock(mutex_);
  auto found = packed_.find(key);
  if (found == packed_.end()) {
    lock.unlock();
    Tensor packed(DataType::kFloat32, {count}, AllocateResident(count * sizeof(float)));
    std::ranges::fill(packed.values<float>(), 0.0F);
    pack(packed);
    lock.lock();
    found = packed_.emplace(key, packed).first;
  }
  return found->second.values<float>().data();
}

}  // namespace assay
