// The CUDA runtime's calls that the module makes.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <typeinfo>
#include <vector>

#include "backends/cuda/driver/driver.h"
#include "backends/cuda/host_device.h"
#include "base/arithmetic.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's
// names.

struct CUgraph_st {
  std::vector<std::pair<std::function<void()>, float>> launches;
};
struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  std::unique_ptr<CUgraph_st> capture;
  bool is_timed = false;
  float clock = 0;
};

struct CUevent_st {
  float clock = 0;
};

namespace assay::stand_in {
namespace {

bool Computes() {
  static const bool kComputes = Setting("DRY").empty();
  return kComputes;
}

// By the address of its host stub. Never destroyed, and filled before any static of ours may be ready.
std::map<const void*, std::string>& KernelNames() {
  static auto* const kNames = new std::map<const void*, std::string>;
  return *kNames;
}

// The kernel's mangled name holds that of its body.
template <size_t kIndex = 0>
cudaError_t LaunchBody(const std::string& name, int64_t threads, void** arguments, cudaStream_t stream) {
  if constexpr (kIndex == std::variant_size_v<cuda::Kernel>) {
    return cudaErrorInvalidDeviceFunction;
  } else {
    using Body = std::variant_alternative_t<kIndex, cuda::Kernel>;
    const std::string own = typeid(Body).name();
    if (name.find(own.substr(own.find("cuda") + 4)) == std::string::npos)
      return LaunchBody<kIndex + 1>(name, threads, arguments, stream);
    // As on a GPU, an index that has no threads is not run.
    const auto count = std::min<int64_t>(*static_cast<uint32_t*>(arguments[1]), threads / Body::kLanes);
    const bool is_slow = std::is_same_v<Body, cuda::TensorCoreConvKernel> && Setting("FAVOR") == "cudnn";
    Launch(
        stream, [body = *static_cast<Body*>(arguments[0]), count] { cuda::RunOnHost(body, count); },
        is_slow ? 100 : 1);
    return cudaSuccess;
  }
}

cudaError_t Allocate(void** data, size_t bytes) {
  *data = std::aligned_alloc(256, RoundUp(bytes, 256));
  if (*data == nullptr) return cudaErrorMemoryAllocation;
  if (Computes()) std::memset(*data, 0xFF, bytes);  // NaN, in either type.
  return cudaSuccess;
}

template <typename T>
cudaError_t Create(T** handle, T value = {}) {
  *handle = new T(std::move(value));
  return cudaSuccess;
}

template <typename T>
cudaError_t Destroy(T* handle) {
  delete handle;
  return cudaSuccess;
}

}  // namespace

const GpuModel& ChosenGpu() {
  static constexpr auto kModels = std::to_array<GpuModel>(
      {{"H100", "NVIDIA H100 80GB HBM3", 90, 132, 232448, 32, 2048, 1980, 2619, 50, 80},
       {"T4", "Tesla T4", 75, 40, 65536, 16, 1024, 1590, 5001, 4, 15},
       {"Orin", "Orin", 87, 16, 166912, 16, 1536, 1300, 3200, 4, 30}});
  return kModels.at(std::ranges::find(kModels, Setting("GPU"), &GpuModel::key) - kModels.begin());
}

void Launch(cudaStream_t stream, std::function<void()> work, float milliseconds) {
  if (stream->capture) {
    stream->capture->launches.emplace_back(std::move(work), milliseconds);
  } else if (stream->is_timed) {
    stream->clock += milliseconds;
  } else if (Computes()) {
    work();
  }
}

extern "C" {

void** __cudaRegisterFatBinary(void* /*code*/) {
  static void* handle = nullptr;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}
void __cudaRegisterFunction(void** /*handle*/, const void* stub, char* /*function*/, const char* name) {
  KernelNames()[stub] = name;
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t /*shared_bytes*/, cudaStream_t stream) {
  if (grid.x == 0 || block.x % 32 != 0 || block.x > 1024) return cudaErrorInvalidConfiguration;
  return LaunchBody(KernelNames().at(stub), int64_t{grid.x} * block.x, arguments, stream);
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  const GpuModel& gpu = ChosenGpu();
  *properties = {};
  std::string_view(gpu.name).copy(properties->name, sizeof(properties->name) - 1);
  properties->major = gpu.architecture / 10;
  properties->minor = gpu.architecture % 10;
  properties->multiProcessorCount = gpu.multiprocessors;
  properties->totalGlobalMem = static_cast<size_t>(gpu.gigabytes) << 30;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, size_t bytes) { return Allocate(data, bytes); }
cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned /*flags*/) { return Allocate(data, bytes); }
cudaError_t cudaFreeHost(void* data) { return cudaFree(data); }
cudaError_t cudaFree(void* data) {
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  Launch(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) { return Create(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return Destroy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stream->capture ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream->capture) return cudaErrorIllegalState;
  stream->capture = std::make_unique<CUgraph_st>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = stream->capture.release();
  return *graph == nullptr ? cudaErrorIllegalState : cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return Create(executable, {*graph});
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return Destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return Destroy(executable); }

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  Log(stream->is_timed ? "time" : "graph " + std::to_string(graph->launches.size()));
  for (const auto& [work, milliseconds] : graph->launches) Launch(stream, work, milliseconds);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return Create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return Destroy(event); }
cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return cudaSuccess; }

// Events come in pairs, around what is timed.
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  stream->is_timed = !stream->is_timed;
  event->clock = stream->clock;
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  *milliseconds = end->clock - start->clock;
  return cudaSuccess;
}

}  // extern "C"
}  // namespace assay::stand_in

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
