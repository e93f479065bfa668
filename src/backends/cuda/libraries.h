// What the cuda back end asks of cuDNN and cuBLASLt. nvidia/ implements it thinly, and the tests implement it
// on the host.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "backends/cuda/device.h"

namespace assay::cuda {

// An NHWC tensor, aligned to 16 bytes, with one pixel stride throughout.
struct LibraryImage {
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t pixel_stride = 0;

  bool operator==(const LibraryImage&) const = default;
};

// A convolution. Its operands are the input, weights, bias, residual and output, all of one type. The weights
// have ONNX's axes, with the second axis fastest in memory.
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
  bool is_transposed = false;  // Column-major, not row-major.
  int64_t alignment = 0;       // Of every row, in bytes.
};

// A matmul. Its operands are the left matrix, the right matrix and the result.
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

// Thrown, with the reason, when a library does not support a problem. The caller then tries another way.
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
  bool needs_compiling = false;  // Run-time compilation, which can take seconds.
  bool is_fallback = false;      // From cuDNN's fallback heuristics.
  // Builds the engine's execution plan, or throws Declined.
  std::function<LibraryCall()> plan;
};

// The libraries' handles for one stream, which must outlive them.
class Libraries {
 public:
  virtual ~Libraries() = default;

  // Returns the deterministic engines that accumulate in FP32, best first by cuDNN's heuristics. Throws
  // Declined if there are none.
  virtual std::vector<ConvEngine> ListEngines(const ConvProblem& problem) = 0;
  // Restores a plan for the same problem. Throws Declined if it is damaged, or for another GPU or library.
  virtual LibraryCall LoadConv(const ConvProblem& problem, const std::string& serialized) = 0;
  // Returns nullopt if cuBLASLt has no algorithm for the problem.
  virtual std::optional<LibraryCall> PlanMatmul(const MatmulProblem& problem, int64_t most_workspace) = 0;
};

class DeviceWithLibraries : public Device {
 public:
  // The stream is one of this device's.
  virtual std::unique_ptr<Libraries> OpenLibraries(Stream& stream) const = 0;
};

}  // namespace assay::cuda
