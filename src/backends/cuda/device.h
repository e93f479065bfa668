// All that the cuda back end asks of a GPU. nvidia/ implements it thinly, and the tests implement it on the
// host.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backends/cuda/kernel.h"

namespace assay::cuda {

// NHWC, with pixels at one stride throughout, starting on 16 bytes.
struct LibraryImage {
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t pixel_stride = 0;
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
};

struct LibraryMatrix {
  int64_t batch_stride = 0;
  int64_t leading = 0;         // The stride that is not 1.
  bool is_transposed = false;  // Its columns are contiguous, not its rows.
  int64_t alignment = 0;       // Of every row, in bytes.
};

// Its operands are the left side, the right side and the result.
struct ProductProblem {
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

struct LibraryCall {
  int64_t workspace_bytes = 0;
  std::function<void(std::span<void* const> operands, void* workspace)> enqueue;
};

struct Tuning {
  int64_t most_workspace = 0;
  // Which of a library's candidates was fastest, by problem. Every session then computes the same bits.
  std::map<std::string, int> choices;
};

// Work runs in order, and later than the call that queues it. Every failure is thrown.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void Launch(const Kernel& kernel, uint32_t count) = 0;
  // Between any two kinds of memory.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;
  virtual void Wait() = 0;

  // Notes what `work` queues, without running it. The result queues all of it at once.
  virtual std::function<void()> Record(const std::function<void()>& work) = 0;

  // Empty if the library has nothing for the problem.
  virtual std::optional<LibraryCall> PlanConv(const ConvProblem& problem, Tuning& tuning) = 0;
  virtual std::optional<LibraryCall> PlanProduct(const ProductProblem& problem, const Tuning& tuning) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string Name() const = 0;
  // Both start on 256 bytes. Kernels can write to pinned memory, and so can the host.
  virtual std::shared_ptr<void> Allocate(size_t bytes) const = 0;
  virtual std::shared_ptr<void> AllocatePinned(size_t bytes) const = 0;
  virtual std::unique_ptr<Stream> NewStream() const = 0;
};

}  // namespace assay::cuda
