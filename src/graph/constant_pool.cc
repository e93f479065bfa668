#include "graph/constant_pool.h"

#include "base/element_type.h"
#include "base/hash.h"

namespace assay {

Tensor ConstantPool::Share(const Tensor& tensor) {
  constexpr size_t kFewBytes = 4096;
  if (tensor.bytes().size() < kFewBytes) return tensor;
  const std::string hash = HashOf(BytesOf(tensor));
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Tensor> shared = tensors_[hash].lock();
  if (!shared) tensors_[hash] = shared = std::make_shared<Tensor>(tensor);
  return {tensor.type(), tensor.shape(), {shared, shared->bytes().data()}};
}

}  // namespace assay
