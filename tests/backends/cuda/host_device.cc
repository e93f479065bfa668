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

MatmulKernel AsKernel(const MatmulProblem& problem, std::span<void* const> operands) {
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

class HostLibraries final : public Libraries {
 public:
  HostLibraries(HostStream& stream, Accepts accepts, const std::vector<HostEngine>& engines,
                HostDevice::Counts& counts)
      : stream_(stream), accepts_(accepts), engines_(engines), counts_(counts) {}

  std::vector<ConvEngine> ListEngines(const ConvProblem& problem) override {
    ++counts_.listed;
    const bool is_dense = problem.input.pixel_stride == problem.input.channels &&
                          problem.output.pixel_stride == problem.output.channels &&
                          problem.residual_pixel_stride == problem.output.channels;
    if (accepts_ == Accepts::kNothing) throw Declined("it takes nothing");
    if (accepts_ != Accepts::kEverything && !is_dense) throw Declined("it takes no views");
    if (accepts_ == Accepts::kUnfusedOnly && problem.is_fused) throw Declined("it fuses nothing");
    std::vector<ConvEngine> listed;
    for (size_t i = 0; i < engines_.size(); ++i) {
      const HostEngine& engine = engines_[i];
      if (problem.is_fused && !engine.takes_fused) continue;
      listed.push_back({.name = Format("engine {}", i),
                        .uses_tensor_cores = engine.uses_tensor_cores && problem.half,
                        .needs_compiling = engine.needs_compiling,
                        .plan = [this, problem, i] {
                          counts_.compiled += engines_[i].needs_compiling ? 1 : 0;
                          return LoadConv(problem, std::string(i + 1, kPlanLetter));
                        }});
    }
    return listed;
  }

  LibraryCall LoadConv(const ConvProblem& problem, const std::string& serialized) override {
    if (serialized.empty() || serialized.size() > engines_.size()) throw Declined("it has no such engine");
    const HostEngine engine = engines_[serialized.size() - 1];
    if (engine.fault == HostEngine::kFailsToPlan) throw Declined("its kernel does not compile");
    const auto enqueue = [this, problem, engine](std::span<void* const> operands, void* workspace) {
      if (engine.fault == HostEngine::kFailsToRun) ThrowUnavailable("its kernel does not launch");
      ConvKernel kernel = AsKernel(problem, operands);
      if (engine.fault == HostEngine::kWrongAnswer) ++kernel.window.x.pad_before;
      const LibraryImage& image = problem.output;
      const int64_t count = engine.fault == HostEngine::kWritesNothing
                                ? 0
                                : image.batch * image.channels * image.height * image.width;
      for (int launch = 1; launch < engine.launches; ++launch) stream_.Queue([] {});
      stream_.Queue([kernel, count, workspace] {
        std::memset(workspace, 0xFF, kWorkspace);
        RunOnHost(kernel, count);
      });
    };
    return {kWorkspace, enqueue, serialized};
  }

  std::optional<LibraryCall> PlanMatmul(const MatmulProblem& problem, int64_t /*most_workspace*/) override {
    if (accepts_ == Accepts::kNothing) return std::nullopt;
    return LibraryCall{0, [this, problem](std::span<void* const> operands, void* /*workspace*/) {
                         stream_.Launch(AsKernel(problem, operands),
                                        problem.batch * problem.rows * problem.columns);
                       }};
  }

 private:
  static constexpr int64_t kWorkspace = 100;
  static constexpr char kPlanLetter =
      '\'';  // Which the cache has to escape. A plan's length tells its engine.

  HostStream& stream_;
  Accepts accepts_;
  const std::vector<HostEngine>& engines_;
  HostDevice::Counts& counts_;
};

}  // namespace

void RunOnHost(const Kernel& kernel, uint32_t count) {
  std::visit(
      [count](const auto& body) {
        for (uint32_t index = count; index-- > 0;) body(index, Lanes{});
      },
      kernel);
}

void HostStream::Launch(const Kernel& kernel, uint32_t count) {
  Queue([kernel, count] { RunOnHost(kernel, count); });
}

void HostStream::Copy(void* to, const void* from, size_t bytes) {
  Queue([=] { std::memcpy(to, from, bytes); });
}

void HostStream::Wait() {
  Expect(!is_recording_, "no waiting during a capture");
  for (const auto& work : std::exchange(queue_, {})) work();
}

std::function<void()> HostStream::Record(const std::function<void()>& work) {
  auto recorded = std::exchange(queue_, {});
  const auto end = [&] {
    is_recording_ = false;
    recorded.swap(queue_);
  };
  is_recording_ = true;
  try {
    work();
  } catch (...) {
    end();
    throw;
  }
  end();
  return [this, recorded] { queue_.insert(queue_.end(), recorded.begin(), recorded.end()); };
}

double HostStream::Time(const std::function<void()>& work) {
  Wait();
  work();
  return static_cast<double>(std::exchange(queue_, {}).size());
}

std::shared_ptr<void> HostDevice::Allocate(size_t bytes) const {
  void* data = std::aligned_alloc(256, RoundUp(bytes + 1, 256));
  std::memset(data, 0xFF, bytes);
  return {data, std::free};
}

std::unique_ptr<Libraries> HostDevice::OpenLibraries(Stream& stream) const {
  return std::make_unique<HostLibraries>(dynamic_cast<HostStream&>(stream), accepts_, engines_, counts_);
}

}  // namespace assay::cuda
