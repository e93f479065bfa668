#include "backends/cuda/host_device.h"

#include <cstring>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/error.h"

namespace assay::cuda {
namespace {

Operand ImageAt(void* data, bool half, const LibraryImage& image) {
  Expect(reinterpret_cast<uintptr_t>(data) % 16 == 0, "an aligned operand");
  const int64_t row = image.width * image.pixel_stride;
  return {data, half, {image.height * row, 1, row, image.pixel_stride}};
}

PictureSize SizeOf(const LibraryImage& image) {
  return {static_cast<int>(image.channels), static_cast<int>(image.height), static_cast<int>(image.width)};
}

ConvKernel AsKernel(const ConvProblem& problem, std::span<void* const> operands) {
  const int64_t depth = (problem.transposed ? problem.output : problem.input).channels / problem.groups;
  LibraryImage residual = problem.output;
  residual.pixel_stride = problem.residual_pixel_stride;
  return {SizeOf(problem.input),
          SizeOf(problem.output),
          problem.window,
          problem.groups,
          problem.transposed,
          problem.epilogue,
          ImageAt(operands[4], problem.half, problem.output),
          ImageAt(operands[0], problem.half, problem.input),
          ImageAt(operands[3], problem.half, residual),
          ImageAt(operands[1], problem.half, {0, depth, problem.window.y.size, problem.window.x.size, depth}),
          problem.is_fused ? Operand{operands[2], problem.half} : Operand{}};
}

ProductKernel AsKernel(const ProductProblem& problem, std::span<void* const> operands) {
  const auto down = [](const LibraryMatrix& matrix) { return matrix.is_transposed ? 1 : matrix.leading; };
  const auto across = [](const LibraryMatrix& matrix) { return matrix.is_transposed ? matrix.leading : 1; };
  Expect(reinterpret_cast<uintptr_t>(operands[0]) % problem.left.alignment == 0,
         "the alignment that was stated");
  return {{3,
           {static_cast<uint32_t>(problem.batch), static_cast<uint32_t>(problem.rows),
            static_cast<uint32_t>(problem.columns)}},
          {operands[2], problem.is_result_half, {problem.result.batch_stride, problem.result.leading, 1}},
          {operands[0], problem.half, {problem.left.batch_stride, down(problem.left), 0}},
          {operands[1], problem.half, {problem.right.batch_stride, 0, across(problem.right)}},
          static_cast<int>(problem.depth),
          across(problem.left),
          down(problem.right)};
}

class HostStream final : public Stream {
 public:
  explicit HostStream(Libraries libraries) : libraries_(libraries) {}

  // Backwards, since a GPU promises no order.
  void Launch(const Kernel& kernel, uint32_t count) override {
    const auto run = [count](const auto& body) {
      for (uint32_t index = count; index-- > 0;) body(index, Lanes{});
    };
    queue_.emplace_back([kernel, run] { std::visit(run, kernel); });
  }

  void Copy(void* to, const void* from, size_t bytes) override {
    queue_.emplace_back([=] { std::memcpy(to, from, bytes); });
  }

  void Wait() override {
    for (const auto& work : std::exchange(queue_, {})) work();
  }

  std::function<void()> Record(const std::function<void()>& work) override {
    Queue recorded = std::exchange(queue_, {});
    work();
    recorded.swap(queue_);
    return [this, recorded] { queue_.insert(queue_.end(), recorded.begin(), recorded.end()); };
  }

  std::optional<LibraryCall> PlanConv(const ConvProblem& problem, Tuning& tuning) override {
    const LibraryImage& output = problem.output;
    const bool is_dense = problem.input.pixel_stride == problem.input.channels &&
                          output.pixel_stride == output.channels &&
                          problem.residual_pixel_stride == output.channels;
    if (libraries_ == Libraries::kNothing || (libraries_ != Libraries::kEverything && !is_dense))
      return std::nullopt;
    if (libraries_ == Libraries::kUnfusedOnly && problem.is_fused) return std::nullopt;
    // As a timed choice would be, it is made once and then looked up.
    tuning.choices.try_emplace(Format("{} channels", output.channels), 0);
    return LibraryCall{100, [this, problem](std::span<void* const> operands, void* workspace) {
                         queue_.emplace_back([workspace] { std::memset(workspace, 0xFF, 100); });
                         const LibraryImage& image = problem.output;
                         Launch(AsKernel(problem, operands),
                                image.batch * image.channels * image.height * image.width);
                       }};
  }

  std::optional<LibraryCall> PlanProduct(const ProductProblem& problem, const Tuning& /*tuning*/) override {
    if (libraries_ == Libraries::kNothing) return std::nullopt;
    return LibraryCall{0, [this, problem](std::span<void* const> operands, void* /*workspace*/) {
                         Launch(AsKernel(problem, operands), problem.batch * problem.rows * problem.columns);
                       }};
  }

 private:
  using Queue = std::vector<std::function<void()>>;

  Libraries libraries_;
  Queue queue_;
};

}  // namespace

std::shared_ptr<void> HostDevice::Allocate(size_t bytes) const {
  void* data = std::aligned_alloc(256, RoundUp(bytes + 1, 256));
  std::memset(data, 0xFF, bytes);
  return {data, std::free};
}

std::unique_ptr<Stream> HostDevice::NewStream() const { return std::make_unique<HostStream>(libraries_); }

}  // namespace assay::cuda
