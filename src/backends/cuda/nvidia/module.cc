// The first GPU that CUDA shows, as a Device. CUDA_VISIBLE_DEVICES chooses another.
#include "backends/cuda/backend.h"
#include "backends/cuda/nvidia/launch.h"
#include "backends/cuda/nvidia/libraries.h"
#include "backends/cuda/nvidia/recording.h"

namespace assay::cuda {
namespace {

class GpuStream final : public Stream {
 public:
  GpuStream() {
    const std::scoped_lock lock(RecordingMutex());
    cudaStream_t stream = nullptr;
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    stream_ = Owned(stream, cudaStreamDestroy);
    cudnnHandle_t cudnn = nullptr;
    Check(cudnnCreate(&cudnn), "starting");
    cudnn_ = Owned(cudnn, cudnnDestroy);
    Check(cudnnSetStream(cudnn, stream), "taking a stream");
    cublasLtHandle_t cublas = nullptr;
    Check(cublasLtCreate(&cublas), "starting");
    cublas_ = Owned(cublas, cublasLtDestroy);
  }

  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;

  ~GpuStream() override {
    const std::scoped_lock lock(RecordingMutex());
    cublas_.reset();
    cudnn_.reset();
  }

  void Launch(const Kernel& kernel, uint32_t count) override {
    Check(LaunchOnGpu(kernel, count, stream_.get()), "launching a kernel");
  }

  void Copy(void* to, const void* from, size_t bytes) override {
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copying");
  }

  void Wait() override { Check(cudaStreamSynchronize(stream_.get()), "running the model"); }

  std::function<void()> Record(const std::function<void()>& work) override {
    return RecordGraph(stream_.get(), work);
  }

  std::optional<LibraryCall> PlanConv(const ConvProblem& problem, Tuning& tuning) override {
    return PlanWithCudnn(cudnn_.get(), stream_.get(), problem, tuning);
  }

  std::optional<LibraryCall> PlanProduct(const ProductProblem& problem, const Tuning& tuning) override {
    return PlanWithCublas(cublas_.get(), stream_.get(), problem, tuning);
  }

 private:
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<cudnnContext> cudnn_;
  std::shared_ptr<cublasLtContext> cublas_;
};

void RequireGpu() {
  int driver = 0;
  Check(cudaDriverGetVersion(&driver), "asking for the driver");
  if (driver == 0) ThrowUnavailable("there is no NVIDIA driver on this machine: install it");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    ThrowUnavailable("the NVIDIA driver is for CUDA {}.{}, and CUDA 13 is needed: upgrade the driver",
                     driver / 1000, driver % 1000 / 10);
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
    ThrowUnavailable("the NVIDIA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
  Check(status, "looking for a GPU");
}

class Gpu final : public Device {
 public:
  Gpu() {
    RequireGpu();
    cudaDeviceProp properties{};
    Check(cudaGetDeviceProperties(&properties, 0), "asking about the GPU");
    const int architecture = (10 * properties.major) + properties.minor;
    const std::string_view model = properties.name;
    if (architecture < 75)
      ThrowUnavailable("the {} is sm_{}, and sm_75 or later is needed", model, architecture);
    name_ = Format("{}, sm_{}, cuDNN {}, cuBLASLt {}", model, architecture, cudnnGetVersion(),
                   cublasLtGetVersion());
  }

  std::string Name() const override { return name_; }
  std::shared_ptr<void> Allocate(size_t bytes) const override { return AllocateOnGpu(bytes); }

  std::shared_ptr<void> AllocatePinned(size_t bytes) const override {
    void* data = nullptr;
    Check(cudaHostAlloc(&data, bytes + 1, cudaHostAllocMapped),
          Format("pinning {} MB of host memory", bytes >> 20));
    return Owned(data, cudaFreeHost);
  }

  std::unique_ptr<Stream> NewStream() const override { return std::make_unique<GpuStream>(); }

 private:
  std::string name_;
};

}  // namespace

extern "C" const char* AssayModuleVersion() { return MODULE_VERSION; }

extern "C" const Backend* AssayBackend() {
  static const Gpu kGpu;
  static const DeviceBackend kBackend(kGpu);
  return &kBackend;
}

}  // namespace assay::cuda
