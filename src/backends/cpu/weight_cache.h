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

  // The same for any object, which `make` returns. A key is always used with the same type.
  template <typename Make>
  const auto& GetObject(const std::string& key, const Make& make) {
    using Object = decltype(make());
    return *static_cast<const Object*>(GetErased(key, [&] { return std::make_shared<Object>(make()); }));
  }

 private:
  const void* GetErased(const std::string& key, const std::function<std::shared_ptr<void>()>& make);
  float* Allocate(int64_t count);

  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> slabs_;
  std::span<float> room_;  // The rest of the last slab.
  std::map<std::string, const float*> packed_;
  std::map<std::string, std::shared_ptr<void>> objects_;
};

}  // namespace assay
