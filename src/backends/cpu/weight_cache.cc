#include "backends/cpu/weight_cache.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace assay {

// Most layers are smaller than a huge page, so they share slabs. Only the part in use takes memory.
float* WeightCache::Allocate(int64_t count) {
  constexpr int64_t kSlabSize = 16 << 20;
  const int64_t size = RoundUp<int64_t>(count, kAlignment / sizeof(float));
  if (size > std::ssize(room_)) {
    const int64_t slab_size = std::max(size, kSlabSize);
    slabs_.push_back(AllocateResident(slab_size * sizeof(float)));
    room_ = {static_cast<float*>(slabs_.back().get()), static_cast<size_t>(slab_size)};
  }
  float* start = room_.data();
  room_ = room_.subspan(size);
  return start;
}

const void* WeightCache::GetErased(const std::string& key,
                                   const std::function<std::shared_ptr<void>()>& make) {
  std::unique_lock lock(mutex_);
  if (const auto found = objects_.find(key); found != objects_.end()) return found->second.get();
  lock.unlock();
  std::shared_ptr<void> object = make();
  lock.lock();
  return objects_.emplace(key, std::move(object)).first->second.get();
}

const float* WeightCache::Get(const std::string& key, int64_t count,
                              const std::function<void(Tensor&)>& pack) {
  std::unique_lock lock(mutex_);
  if (const auto found = packed_.find(key); found != packed_.end()) return found->second;
  float* floats = Allocate(count);
  lock.unlock();
  std::fill_n(floats, count, 0.0F);
  Tensor packed = Tensor::Borrow(DataType::kFloat32, {count}, floats);
  pack(packed);
  lock.lock();
  return packed_.emplace(key, floats).first->second;
}

}  // namespace assay
