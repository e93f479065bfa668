#include "backends/cuda/nvidia/gpu.h"

#include "backends/cuda/nvidia/launch.h"
#include "base/error.h"

namespace assay::cuda {
namespace {

class GpuStream final : public Stream {
 public:
  GpuStream() {
    cudaStream_t stream = nullptr;
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    stream_ = Owned(stream, cudaStreamDestroy);
  }

  cudaStream_t handle() const { return stream_.get(); }

  void Launch(const Kernel& kernel, uint32_t count) override {
    Check(LaunchOnGpu(kernel, count, handle()), "launching a kernel");
  }

  void Copy(void* to, const void* from, size_t bytes) override {
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle()), "copying");
  }

  void Wait() override { Check(cudaStreamSynchronize(handle()), "running the model"); }

  std::function<void()> Record(const std::function<void()>& work) override {
    const std::scoped_lock lock(CaptureMutex());
    // Other threads' sessions may allocate meanwhile.
    Check(cudaStreamBeginCapture(handle(), cudaStreamCaptureModeThreadLocal), "starting to capture a graph");
    cudaGraph_t graph = nullptr;
    try {
      work();
    } catch (...) {
      if (cudaStreamEndCapture(handle(), &graph) == cudaSuccess) static_cast<void>(cudaGraphDestroy(graph));
      static_cast<void>(cudaGetLastError());
      throw;
    }
    Check(cudaStreamEndCapture(handle(), &graph), "capturing a graph");
    const auto owned_graph = Owned(graph, cudaGraphDestroy);
    cudaGraphExec_t executable = nullptr;
    Check(cudaGraphInstantiate(&executable, graph, 0), "preparing a graph");
    return [owned = Owned(executable, cudaGraphExecDestroy), stream = handle()] {
      Check(cudaGraphLaunch(owned.get(), stream), "launching a graph");
    };
  }

  double Time(const std::function<void()>& work) override {
    const auto new_event = [] {
      cudaEvent_t event = nullptr;
      Check(cudaEventCreate(&event), "creating an event");
      return Owned(event, cudaEventDestroy);
    };
    const auto start = new_event();
    const auto end = new_event();
    Check(cudaEventRecord(start.get(), handle()), "timing");
    work();
    Check(cudaEventRecord(end.get(), handle()), "timing");
    Check(cudaEventSynchronize(end.get()), "timing");
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "timing");
    return milliseconds;
  }

 private:
  std::shared_ptr<CUstream_st> stream_;
};

void RequireGpu() {
  int driver = 0;
  Check(cudaDriverGetVersion(&driver), "asking for the driver");
  if (driver == 0) ThrowUnavailable("there is no NVIDIA driver on this machine: install it");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    ThrowUnavailable("the NVIDIA driver is for CUDA {}.{}, and CUDA {} is needed: upgrade the driver",
                     driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
    ThrowUnavailable("the NVIDIA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
  Check(status, "looking for a GPU");
}

}  // namespace

void Check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Or the next call would report it again.
  ThrowUnavailable("CUDA failed while {}: {}", doing, std::string_view(cudaGetErrorString(status)));
}

std::mutex& CaptureMutex() {
  static std::mutex mutex;
  return mutex;
}

cudaStream_t HandleOf(Stream& stream) { return dynamic_cast<GpuStream&>(stream).handle(); }

Gpu::Gpu() {
  RequireGpu();
  cudaDeviceProp properties{};
  Check(cudaGetDeviceProperties(&properties, 0), "asking about the GPU");
  const int architecture = (10 * properties.major) + properties.minor;
  const std::string_view model = properties.name;
  if (architecture < 75)
    ThrowUnavailable("the {} is sm_{}, and sm_75 or later is needed", model, architecture);
  name_ = Format("{}, sm_{}, {} SMs, {:.0f} GB", model, architecture, properties.multiProcessorCount,
                 static_cast<double>(properties.totalGlobalMem) / (1 << 30));
}

std::shared_ptr<void> Gpu::Allocate(size_t bytes) const {
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes + 1);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    size_t free = 0;
    size_t total = 0;
    Check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    ThrowUnavailable(
        "the GPU has too little memory: {} MB more are needed, and {} of its {} MB are free. Try a smaller "
        "batch, size or --workspace",
        bytes >> 20, free >> 20, total >> 20);
  }
  Check(status, "allocating memory");
  return Owned(data, cudaFree);
}

std::shared_ptr<void> Gpu::AllocatePinned(size_t bytes) const {
  void* data = nullptr;
  Check(cudaHostAlloc(&data, bytes + 1, cudaHostAllocMapped),
        Format("pinning {} MB of host memory", bytes >> 20));
  return Owned(data, cudaFreeHost);
}

std::unique_ptr<Stream> Gpu::NewStream() const { return std::make_unique<GpuStream>(); }

}  // namespace assay::cuda
