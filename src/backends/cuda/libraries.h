// What the cuda back end asks of cuDNN and cuBLASLt. nvidia/ implements it thinly, and the tests implement it
// on the host.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "backends/cuda/device.h"

namespace assay::cuda {

// NHWC, with pixels at one stride throughout, starting on 16 bytes.
struct LibraryImage {
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t pixel_stride = 0;

  bool operator==(const LibraryImage&) const = default;
};

// Its operands are the input, the weights, the bias, the residual and the output, all of one type. The
// weights have ONNX's axes, with the second one fastest in memory.
struct ConvProblem {
  LibraryImage input;
  LibraryImage output;
  int64_t residual_pixel_stride = 0;
  Window window;
  int groups = 1;
  bool transposed = false;
  bool half = false;
  bool is_fused = false;  // Otherwise there is neither bias nor epilogue.
  Epilogue epilogue;

  bool operator==(const ConvProblem&) const = default;
};

struct LibraryMatrix {
  int64_t batch_stride = 0;
  int64_t leading = 0;         // The stride that is not 1.
  bool is_transposed = false;  // Its columns are contiguous, not its rows.
  int64_t alignment = 0;       // Of every row, in bytes.
};

// Its operands are the left side, the right side and the result.
struct MatmulProblem {
  int64_t batch = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  LibraryMatrix left;
  LibraryMatrix right;
  LibraryMatrix result;
  bool half = false;
  bool is_result_half = false;
};

// The library does not support a problem, for the reason given. That is an answer, and not a failure.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// An execution plan, bound to a stream.
struct LibraryCall {
  int64_t workspace_bytes = 0;
  std::function<void(std::span<void* const> operands, void* workspace)> enqueue;
  // A convolution's plan with its compiled kernels, for Libraries::LoadConv.
  std::string serialized;
};

// One of cuDNN's engine configurations for a convolution.
struct ConvEngine {
  std::string name;  // Such as "engine 7".
  bool uses_tensor_cores = false;
  bool needs_compiling = false;  // Which takes up to seconds.
  bool is_fallback = false;      // The heuristics name it only as a last resort.
  // Throws Declined.
  std::function<LibraryCall()> plan;
};

// The libraries' handles for one stream, which must outlive them.
class Libraries {
 public:
  virtual ~Libraries() = default;

  // The engines that repeat bit for bit and sum in FP32, best first by cuDNN's heuristics. Throws Declined if
  // there are none.
  virtual std::vector<ConvEngine> ListEngines(const ConvProblem& problem) = 0;
  // Restores a plan for the same problem. Throws Declined if it is damaged, or for another GPU or library.
  virtual LibraryCall LoadConv(const ConvProblem& problem, const std::string& serialized) = 0;
  // Empty if the library has nothing for the problem.
  virtual std::optional<LibraryCall> PlanMatmul(const MatmulProblem& problem, int64_t most_workspace) = 0;
};

class DeviceWithLibraries : public Device {
 public:
  // The stream is one of this device's.
  virtual std::unique_ptr<Libraries> OpenLibraries(Stream& stream) const = 0;
};

}  // namespace assay::cuda
