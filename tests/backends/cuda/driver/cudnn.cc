// The few of cuDNN's calls that would need a device. The others go to the real library untouched.
#include <cudnn.h>
#include <dlfcn.h>

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backends/cuda/driver/driver.h"
#include "backends/cuda/driver/operation_graph.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's
// names.

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace assay::stand_in {
namespace {

cudnnBackendDescriptor_t DescribeGpu() {
  const GpuModel& gpu = ChosenGpu();
  const std::string json = nlohmann::json{{"deviceName", gpu.name},
                                          {"deviceVer", 10 * gpu.architecture},
                                          {"driverVer", CUDART_VERSION},
                                          {"multiProcessorCount", gpu.multiprocessors},
                                          {"maxSharedMemoryPerBlockOptin", gpu.shared_bytes},
                                          {"reservedSharedMemoryPerBlock", gpu.architecture < 80 ? 0 : 1024},
                                          {"maxCtasPerSM", gpu.blocks},
                                          {"maxThreadsPerSM", gpu.threads},
                                          {"smClockRateKHz", 1000 * gpu.clock_mhz},
                                          {"memClockRateKHz", 1000 * gpu.memory_clock_mhz},
                                          {"l2CacheSize", gpu.cache_megabytes << 20},
                                          {"totalGlobalMem", int64_t{gpu.gigabytes} << 30},
                                          {"maxGridSize", {INT32_MAX, 65535, 65535}},
                                          {"maxBlockSize", {1024, 1024, 64}},
                                          {"maxThreadsPerBlock", 1024},
                                          {"maxSharedMemoryPerBlock", 49152},
                                          {"regsPerBlock", 65536},
                                          {"maxRegistersPerSM", 65536},
                                          {"warpSize", 32},
                                          {"supportCoopLaunch", 1},
                                          {"isTccDriver", 0},
                                          {"pciDeviceId", 0},
                                          {"cudaDeviceId", 0}}
                               .dump();
  cudnnBackendDescriptor_t properties = nullptr;
  cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &properties);
  cudnnBackendSetAttribute(properties, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                           std::ssize(json) + 1, json.c_str());
  cudnnBackendFinalize(properties);
  return properties;
}

cudnnStatus_t SetGpu(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name) {
  static auto* const kGpu = DescribeGpu();
  return cudnnBackendSetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                  static_cast<const void*>(&kGpu));
}

// What is known of a descriptor. cuDNN does not hand a variant pack's contents back, and takes milliseconds
// to write a plan out.
struct Remembered {
  std::vector<int64_t> ids;
  std::vector<void*> pointers;
  std::shared_ptr<const nlohmann::json> graph;
  bool is_restored = false;
};

class Memory {
 public:
  Remembered& Of(cudnnBackendDescriptor_t descriptor) {
    const std::scoped_lock lock(mutex_);
    return by_descriptor_[descriptor];
  }

  void Forget(cudnnBackendDescriptor_t descriptor) {
    const std::scoped_lock lock(mutex_);
    by_descriptor_.erase(descriptor);
  }

 private:
  std::mutex mutex_;
  std::map<cudnnBackendDescriptor_t, Remembered> by_descriptor_;
};

Memory& TheMemory() {
  static auto* const kMemory = new Memory;  // Descriptors may be destroyed after statics.
  return *kMemory;
}

template <typename T>
void Assign(std::vector<T>& to, const void* values, int64_t count) {
  to.assign(static_cast<const T*>(values), static_cast<const T*>(values) + count);
}

std::shared_ptr<const nlohmann::json> GraphOf(cudnnBackendDescriptor_t plan) {
  auto& graph = TheMemory().Of(plan).graph;
  if (!graph) {
    constexpr auto kName = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
    int64_t size = 0;
    cudnnBackendGetAttribute(plan, kName, CUDNN_TYPE_CHAR, 0, &size, nullptr);
    std::string text(size, '\0');
    cudnnBackendGetAttribute(plan, kName, CUDNN_TYPE_CHAR, size, &size, text.data());
    graph = std::make_shared<nlohmann::json>(nlohmann::json::parse(text).at("operationGraph"));
  }
  return graph;
}

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

// Wherever a handle would tell cuDNN of the GPU, it gets the description instead.
cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (type == CUDNN_TYPE_HANDLE) return SetGpu(descriptor, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
  if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH) SetGpu(descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
  if (name == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS) Assign(TheMemory().Of(descriptor).ids, values, count);
  if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
    Assign(TheMemory().Of(descriptor).pointers, values, count);
  if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) TheMemory().Of(descriptor).is_restored = true;
  static auto* const kReal = REAL(cudnnBackendSetAttribute);
  return kReal(descriptor, name, type, count, values);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  static auto* const kReal = REAL(cudnnBackendFinalize);
  const bool outer =
      std::exchange(is_restoring_plan, is_restoring_plan || TheMemory().Of(descriptor).is_restored);
  const cudnnStatus_t status = kReal(descriptor);
  is_restoring_plan = outer;
  return status;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  TheMemory().Forget(descriptor);
  static auto* const kReal = REAL(cudnnBackendDestroyDescriptor);
  return kReal(descriptor);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack) {
  const Remembered& bound = TheMemory().Of(pack);
  Addresses addresses;
  for (size_t i = 0; i < bound.ids.size(); ++i)
    addresses[std::to_string(bound.ids[i])] = bound.pointers.at(i);
  const std::shared_ptr<const nlohmann::json> graph = GraphOf(plan);
  if (!AreAllBound(*graph, addresses)) return CUDNN_STATUS_BAD_PARAM;
  Launch(handle->stream, [graph, addresses] { Compute(*graph, addresses); });
  return CUDNN_STATUS_SUCCESS;
}

}  // extern "C"
}  // namespace assay::stand_in

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
