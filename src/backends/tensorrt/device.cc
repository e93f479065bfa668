#include "backends/tensorrt/device.h"

#include <NvInferPlugin.h>
#include <sys/utsname.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "backends/tensorrt/portable.h"
#include "base/error.h"

static_assert(NV_TENSORRT_MAJOR >= 10, "The tensorrt back end needs TensorRT 10 or later.");

namespace assay::tensorrt {
namespace {

// TensorRT has one logger for the process, and calls it from threads of its own.
class ErrorLog final : public nvinfer1::ILogger {
 public:
  void log(Severity severity, const char* message) noexcept override {
    constexpr size_t kMostKept = 4000;
    if (severity > Severity::kERROR) return;
    const std::scoped_lock lock(mutex_);
    text_.append(text_.empty() ? "" : "; ").append(message);
    // A long build recovers from many errors. The one that ends it comes last.
    if (text_.size() > kMostKept) text_.replace(0, text_.size() - kMostKept, "...");
  }

  std::string Take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(text_, {});
  }

 private:
  std::mutex mutex_;
  std::string text_;
};

// Never destroyed, since TensorRT may log while the process exits.
ErrorLog& TheLog() {
  static auto* const kLog = new ErrorLog;
  return *kLog;
}

}  // namespace

std::string OpenTensorRt(const cuda::Device& gpu) {
  // Enumerators change their values between major versions.
  if (getInferLibMajorVersion() != NV_TENSORRT_MAJOR) {
    ThrowUnavailable("it was compiled for TensorRT {}, but this machine has TensorRT {}: compile Assay again",
                     NV_TENSORRT_MAJOR, getInferLibMajorVersion());
  }
  if (!initLibNvInferPlugins(&Logger(), "")) Fail(ErrorKind::kUnavailable, "TensorRT's plug-ins do not load");
  utsname system{};  // A plan is also bound to the processor's architecture.
  uname(&system);
  return Format("{}.{}.{}.{} on {}, {}", getInferLibMajorVersion(), getInferLibMinorVersion(),
                getInferLibPatchVersion(), getInferLibBuildVersion(), gpu.Name(),
                std::string_view(system.machine));
}

nvinfer1::ILogger& Logger() { return TheLog(); }

std::string TakeLog() { return TheLog().Take(); }

void Fail(ErrorKind kind, std::string_view what) { ThrowFromLog(kind, what, TakeLog()); }

nvinfer1::Dims ToDims(const Shape& shape) {
  if (std::ssize(shape) > nvinfer1::Dims::MAX_DIMS)
    ThrowUnsupported("{} has more axes than TensorRT allows", ToString(shape));
  nvinfer1::Dims dims{};
  dims.nbDims = static_cast<int32_t>(shape.size());
  std::ranges::copy(shape, dims.d);
  return dims;
}

Shape ToShape(const nvinfer1::Dims& dims) {
  static_assert(kOpen == -1, "TensorRT's mark for a dynamic dimension");
  if (dims.nbDims < 0) Fail(ErrorKind::kUnsupported, "the shape of one of the plan's tensors is unknown");
  return {dims.d, dims.d + dims.nbDims};
}

}  // namespace assay::tensorrt
