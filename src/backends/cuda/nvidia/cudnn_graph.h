// A ConvProblem as a graph of cuDNN's back-end API.
#pragma once

#include <exception>
#include <vector>

#include "backends/cuda/device.h"
#include "backends/cuda/nvidia/status.h"

namespace assay::cuda {

// cuDNN said that it does not support something, which is an answer and no failure.
struct Declined : std::exception {};

// Throws Declined for that, and an Error for any other failure.
void Ask(cudnnStatus_t status, std::string_view doing);

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return handle_.get(); }

  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const std::vector<T>& values) {
    Check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values),
                                   static_cast<const void*>(values.data())),
          "describing a convolution");
    return *this;
  }
  template <typename T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
    Check(cudnnBackendSetAttribute(get(), name, type, 1, static_cast<const void*>(&value)),
          "describing a convolution");
    return *this;
  }
  // Keeps the other alive.
  Descriptor& Link(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others);
  Descriptor& Keep(const Descriptor& other);
  Descriptor& Finalize();

 private:
  std::vector<Descriptor> linked_;
  std::shared_ptr<void> handle_;  // Last, so that it goes before those that it refers to.
};

// A tensor's id is its place among ConvProblem's operands.
struct ConvGraph {
  Descriptor operations;
  std::vector<int64_t> ids;
  std::vector<size_t> bytes;  // For each of those.
};

ConvGraph DescribeConv(cudnnHandle_t handle, const ConvProblem& problem);

}  // namespace assay::cuda
