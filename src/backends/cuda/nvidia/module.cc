// The cuda back end, as a module.
#include <map>

#include "backends/cuda/backend.h"
#include "backends/cuda/nvidia/calls.h"
#include "base/hash.h"

namespace assay::cuda {
namespace {

class NvidiaLibraries final : public Libraries {
 public:
  explicit NvidiaLibraries(cudaStream_t stream) : stream_(stream) {
    const std::scoped_lock lock(CaptureMutex());
    cudnnHandle_t cudnn = nullptr;
    Check(cudnnCreate(&cudnn), "starting");
    cudnn_ = Owned(cudnn, cudnnDestroy);
    Check(cudnnSetStream(cudnn, stream), "taking a stream");
    cublasLtHandle_t cublas = nullptr;
    Check(cublasLtCreate(&cublas), "starting");
    cublas_ = Owned(cublas, cublasLtDestroy);
  }

  NvidiaLibraries(const NvidiaLibraries&) = delete;
  NvidiaLibraries& operator=(const NvidiaLibraries&) = delete;

  ~NvidiaLibraries() override {
    const std::scoped_lock lock(CaptureMutex());
    loaded_.clear();
    cublas_.reset();
    cudnn_.reset();
  }

  std::vector<ConvEngine> ListEngines(const ConvProblem& problem) override {
    return ListCudnnEngines(cudnn_.get(), problem);
  }

  LibraryCall LoadConv(const ConvProblem& problem, const std::string& serialized) override {
    const std::string key = HashOf(serialized);
    if (!loaded_.contains(key) || loaded_.at(key).first != problem)
      loaded_[key] = {problem, LoadCudnnPlan(cudnn_.get(), problem, serialized)};
    return loaded_.at(key).second;
  }

  std::optional<LibraryCall> PlanMatmul(const MatmulProblem& problem, int64_t most_workspace) override {
    return PlanWithCublas(cublas_.get(), stream_, problem, most_workspace);
  }

 private:
  cudaStream_t stream_;
  std::shared_ptr<cudnnContext> cudnn_;
  std::shared_ptr<cublasLtContext> cublas_;
  std::map<std::string, std::pair<ConvProblem, LibraryCall>> loaded_;  // Equal layers share a plan.
};

class GpuWithLibraries final : public DeviceWithLibraries {
 public:
  std::string Name() const override {
    return Format("{}, cuDNN {}, cuBLASLt {}", gpu_.Name(), cudnnGetVersion(), cublasLtGetVersion());
  }
  std::shared_ptr<void> Allocate(size_t bytes) const override { return gpu_.Allocate(bytes); }
  std::shared_ptr<void> AllocatePinned(size_t bytes) const override { return gpu_.AllocatePinned(bytes); }
  std::unique_ptr<Stream> NewStream() const override { return gpu_.NewStream(); }

  std::unique_ptr<Libraries> OpenLibraries(Stream& stream) const override {
    return std::make_unique<NvidiaLibraries>(HandleOf(stream));
  }

 private:
  Gpu gpu_;
};

}  // namespace

extern "C" const char* AssayModuleVersion() { return MODULE_VERSION; }

extern "C" const Backend* AssayBackend() {
  static const GpuWithLibraries kGpu;
  static const DeviceBackend kBackend(kGpu);
  return &kBackend;
}

}  // namespace assay::cuda
