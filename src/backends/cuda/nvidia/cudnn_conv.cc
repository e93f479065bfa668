// Choosing among cuDNN's engines for a convolution, by timing the first few that its heuristics suggest.
#include <algorithm>
#include <array>

#include "backends/cuda/nvidia/cudnn_graph.h"
#include "backends/cuda/nvidia/libraries.h"
#include "backends/cuda/nvidia/recording.h"

namespace assay::cuda {
namespace {

constexpr int kNone = -1;

std::string KeyOf(const ConvProblem& problem) {
  std::string key = Format("{} {} {} {} {} {} {} {} {}", problem.half, problem.transposed, problem.is_fused,
                           problem.groups, NameOf(problem.epilogue.activation),
                           problem.epilogue.activation.alpha, problem.epilogue.activation.beta,
                           static_cast<int>(problem.epilogue.residual), problem.residual_pixel_stride);
  for (const LibraryImage& image : {problem.input, problem.output}) {
    key +=
        Format(" {}x{}x{}x{}/{}", image.batch, image.channels, image.height, image.width, image.pixel_stride);
  }
  for (const WindowAxis& axis : {problem.window.y, problem.window.x}) {
    key += Format(" {},{},{},{},{}", axis.size, axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  }
  return key;
}

// Best first, and then those that take almost anything.
std::vector<Descriptor> Suggestions(const ConvGraph& graph) {
  constexpr int64_t kMostOfEach = 256;  // For FP32, the first dozens may all use TF32.
  std::vector<Descriptor> all;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    try {
      Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      heuristics.Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph.operations})
          .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
          .Finalize();
      std::vector<Descriptor> found;
      std::vector<cudnnBackendDescriptor_t> handles;
      while (std::ssize(found) < kMostOfEach)
        handles.push_back(found.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).Keep(heuristics).get());
      int64_t count = 0;
      Ask(cudnnBackendGetAttribute(heuristics.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, kMostOfEach, &count,
                                   static_cast<void*>(handles.data())),
          "listing engines");
      all.insert(all.end(), found.begin(), found.begin() + std::min(count, kMostOfEach));
    } catch (const Declined&) {
      continue;
    }
  }
  return all;
}

// Runs must repeat bit for bit, sums must be FP32, and FP32 must not mean TF32.
bool IsExactEnough(const Descriptor& configuration, bool half) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t handle = engine.get();
  int64_t count = 0;
  Ask(cudnnBackendGetAttribute(configuration.get(), CUDNN_ATTR_ENGINECFG_ENGINE,
                               CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, static_cast<void*>(&handle)),
      "reading an engine");
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  Ask(cudnnBackendGetAttribute(handle, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                               std::ssize(notes), &count, notes.data()),
      "reading an engine's notes");
  return std::none_of(notes.begin(), notes.begin() + count, [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !half);
  });
}

class Chooser {
 public:
  Chooser(cudnnHandle_t handle, cudaStream_t stream, const ConvProblem& problem, int64_t most_workspace)
      : handle_(handle),
        stream_(stream),
        half_(problem.half),
        most_workspace_(most_workspace),
        graph_(DescribeConv(handle, problem)),
        suggestions_(Suggestions(graph_)) {}

  std::optional<LibraryCall> Candidate(int index) const try {
    if (index < 0 || index >= std::ssize(suggestions_) || !IsExactEnough(suggestions_[index], half_))
      return std::nullopt;
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle_)
        .Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {suggestions_[index]})
        .Finalize();
    LibraryCall call;
    int64_t count = 0;
    Ask(cudnnBackendGetAttribute(plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                                 &count, &call.workspace_bytes),
        "reading a plan's workspace");
    if (call.workspace_bytes > most_workspace_) return std::nullopt;
    call.enqueue = [handle = handle_, plan, ids = graph_.ids](std::span<void* const> operands,
                                                              void* workspace) {
      Execute(handle, plan, ids, operands, workspace);
    };
    return call;
  } catch (const Declined&) {
    return std::nullopt;
  }

  int Fastest() const {
    // Each one may have to be compiled, which takes a good part of a second.
    constexpr int kMostTimed = 4;
    std::vector<std::shared_ptr<void>> memory;
    std::array<void*, 5> operands{};
    for (size_t i = 0; i < graph_.ids.size(); ++i) {
      operands.at(graph_.ids[i]) = memory.emplace_back(AllocateOnGpu(graph_.bytes[i])).get();
      Check(cudaMemsetAsync(memory.back().get(), 0, graph_.bytes[i], stream_), "clearing memory");
    }
    int fastest = kNone;
    float least = kInfinity;
    for (int index = 0, timed = 0; index < std::ssize(suggestions_) && timed < kMostTimed; ++index) {
      const std::optional<LibraryCall> call = Candidate(index);
      const float time = call ? Time(*call, operands) : kInfinity;
      timed += time < kInfinity ? 1 : 0;
      if (time < least) fastest = index;
      least = std::min(least, time);
    }
    return fastest;
  }

 private:
  static void Execute(cudnnHandle_t handle, const Descriptor& plan, const std::vector<int64_t>& ids,
                      std::span<void* const> operands, void* workspace) try {
    std::vector<void*> addresses;
    for (const int64_t id : ids) addresses.push_back(operands[id]);
    Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses)
        .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
        .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
        .Finalize();
    Ask(cudnnBackendExecute(handle, plan.get(), pack.get()), "running a convolution");
  } catch (const Declined&) {
    ThrowUnsupported("cuDNN refused to run a convolution that it had planned");
  }

  // Infinite for an engine that only refuses once it is run, or whose workspace does not fit.
  float Time(const LibraryCall& call, std::span<void* const> operands) const {
    constexpr int kRuns = 8;
    std::shared_ptr<void> workspace;
    try {
      workspace = AllocateOnGpu(call.workspace_bytes);
      call.enqueue(operands, workspace.get());
    } catch (const Error&) {
      Check(cudaStreamSynchronize(stream_),
            "trying a convolution");  // A fault on the GPU is not one engine's.
      return kInfinity;
    }
    const auto mark = [&] {
      cudaEvent_t event = nullptr;
      Check(cudaEventCreate(&event), "creating an event");
      auto owned = Owned(event, cudaEventDestroy);
      Check(cudaEventRecord(event, stream_), "recording an event");
      return owned;
    };
    // As a replay, since launching a small convolution takes the host longer than running it takes the GPU.
    const std::function<void()> replay = RecordGraph(stream_, [&] {
      for (int run = 0; run < kRuns; ++run) call.enqueue(operands, workspace.get());
    });
    replay();
    const auto start = mark();
    replay();
    const auto end = mark();
    Check(cudaEventSynchronize(end.get()), "timing a convolution");
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "timing a convolution");
    return milliseconds;
  }

  cudnnHandle_t handle_;
  cudaStream_t stream_;
  bool half_;
  int64_t most_workspace_;
  ConvGraph graph_;
  std::vector<Descriptor> suggestions_;
};

}  // namespace

std::optional<LibraryCall> PlanWithCudnn(cudnnHandle_t handle, cudaStream_t stream,
                                         const ConvProblem& problem, Tuning& tuning) try {
  const std::string key = KeyOf(problem);
  const auto known = tuning.choices.find(key);
  const Chooser chooser(handle, stream, problem, tuning.most_workspace);
  if (auto call = known == tuning.choices.end() ? std::nullopt : chooser.Candidate(known->second))
    return call;
  // A refusal is not kept: its cause may be mended by the next run.
  const int fastest = chooser.Fastest();
  if (fastest != kNone) tuning.choices[key] = fastest;
  return chooser.Candidate(fastest);
} catch (const Declined&) {
  return std::nullopt;
}

}  // namespace assay::cuda
