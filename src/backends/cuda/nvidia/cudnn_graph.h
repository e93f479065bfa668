// A ConvProblem as a graph of cuDNN's back-end API.
#pragma once

#include <vector>

#include "backends/cuda/nvidia/calls.h"

namespace assay::cuda {

// On failure, throws Declined with cuDNN's reason. A missing library throws an Error instead, because trying
// another engine would not help.
void Ask(cudnnStatus_t status);

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return handle_.get(); }

  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const std::vector<T>& values) {
    Ask(cudnnBackendSetAttribute(get(), name, type, std::ssize(values),
                                 static_cast<const void*>(values.data())));
    return *this;
  }
  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
    Ask(cudnnBackendSetAttribute(get(), name, type, 1, static_cast<const void*>(&value)));
    return *this;
  }
  // Sets an attribute to other descriptors, and keeps them alive.
  Descriptor& Link(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others);
  Descriptor& Keep(const Descriptor& other);
  Descriptor& Finalize();
  // Reads up to `most` values, and returns how many there are.
  int64_t Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most,
              void* values) const;

 private:
  std::vector<Descriptor> linked_;
  std::shared_ptr<void> handle_;  // Declared last, so that it is destroyed before the linked descriptors.
};

// Returns the operation graph.
Descriptor DescribeConv(cudnnHandle_t handle, const ConvProblem& problem);
// Returns the ids of the graph's inputs and outputs. An id is a position among ConvProblem's operands.
std::vector<int64_t> OperandIds(const ConvProblem& problem);

}  // namespace assay::cuda
