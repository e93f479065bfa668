// Lets copies of a graph that are rewritten apart, as for different input sizes, hold one copy of each weight
// that the rewrites compute.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "assay/tensor.h"

namespace assay {

// Safe to share between threads. It keeps no tensor alive.
class ConstantPool {
 public:
  // Returns an equal tensor that an earlier call returned, if that is still in use, and otherwise this one.
  Tensor Share(const Tensor& tensor);

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Tensor>> tensors_;  // By the hash of their bytes.
};

}  // namespace assay
