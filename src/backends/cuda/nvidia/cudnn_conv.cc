// cuDNN's engines for a convolution, and their execution plans.
#include <algorithm>
#include <charconv>

#include "backends/cuda/nvidia/cudnn_graph.h"

namespace assay::cuda {
namespace {

// Best first. Throws Declined, or returns none, if cuDNN has none.
std::vector<Descriptor> Suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  constexpr int64_t kMost = 256;  // For FP32, the first dozens may all use TF32.
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
      .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
      .Finalize();
  std::vector<Descriptor> found;
  std::vector<cudnnBackendDescriptor_t> handles;
  while (std::ssize(found) < kMost)
    handles.push_back(found.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).Keep(heuristics).get());
  const int64_t count = heuristics.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, kMost,
                                       static_cast<void*>(handles.data()));
  found.erase(found.begin() + std::min(count, kMost), found.end());
  return found;
}

template <typename Note>
std::vector<Note> NotesOf(const Descriptor& engine, cudnnBackendAttributeName_t name,
                          cudnnBackendAttributeType_t type) {
  constexpr int64_t kMost =
      32;  // The library may know more kinds than the header that we were compiled with.
  std::vector<Note> notes(kMost);
  notes.resize(std::min(kMost, engine.Get(name, type, kMost, notes.data())));
  return notes;
}

// Returns nullopt unless the engine is deterministic, accumulates in FP32, and does not use TF32.
std::optional<ConvEngine> DescribeEngine(const Descriptor& configuration, bool half) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t handle = engine.get();
  configuration.Get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                    static_cast<void*>(&handle));
  const auto numerical = NotesOf<cudnnBackendNumericalNote_t>(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                              CUDNN_TYPE_NUMERICAL_NOTE);
  const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::count(numerical, note) > 0; };
  if (has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) || has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) ||
      has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) || (has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) && !half))
    return std::nullopt;
  const auto behavior =
      NotesOf<cudnnBackendBehaviorNote_t>(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE);
  int64_t index = 0;
  engine.Get(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &index);
  return ConvEngine{
      .name = Format("engine {}", index),
      .uses_tensor_cores = has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE),
      .needs_compiling = std::ranges::count(behavior, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0};
}

void Execute(cudnnHandle_t handle, const Descriptor& plan, const std::vector<int64_t>& ids,
             std::span<void* const> operands, void* workspace) try {
  std::vector<void*> addresses;
  for (const int64_t id : ids) addresses.push_back(operands[id]);
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses)
      .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
      .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .Finalize();
  Ask(cudnnBackendExecute(handle, plan.get(), pack.get()));
} catch (const Declined& declined) {
  ThrowUnavailable("cuDNN failed to run a convolution that it had planned: {}",
                   std::string_view(declined.what()));
}

// Finalises the plan, which has its engine or its JSON.
LibraryCall CallOf(cudnnHandle_t handle, Descriptor& plan, const ConvProblem& problem) {
  plan.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle).Finalize();
  LibraryCall call;
  plan.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &call.workspace_bytes);
  call.enqueue = [handle, plan, ids = OperandIds(problem)](std::span<void* const> operands, void* workspace) {
    Execute(handle, plan, ids, operands, workspace);
  };
  return call;
}

std::string JsonOf(const Descriptor& plan) {
  std::string json(plan.Get(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, 0, nullptr),
                   '\0');
  plan.Get(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json), json.data());
  return json;
}

}  // namespace

std::vector<ConvEngine> ListCudnnEngines(cudnnHandle_t handle, const ConvProblem& problem) {
  const Descriptor graph = DescribeConv(handle, problem);
  std::vector<ConvEngine> engines;
  std::string refusal = "cuDNN has no deterministic engine for the layer that accumulates in FP32";
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    try {
      for (const Descriptor& configuration : Suggestions(graph, mode)) {
        std::optional<ConvEngine> engine = DescribeEngine(configuration, problem.half);
        if (!engine) continue;
        engine->is_fallback = mode == CUDNN_HEUR_MODE_FALLBACK;
        engine->plan = [=, place = engines.size(), needs_compiling = engine->needs_compiling] {
          Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
          LibraryCall call =
              CallOf(handle, plan.Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration}), problem);
          try {
            call.serialized = JsonOf(plan);
          } catch (const Declined&) {
            // Older versions serialise only compiled engines. The others are as quick to find again.
            if (needs_compiling) throw;
            call.serialized = std::to_string(place);
          }
          return call;
        };
        engines.push_back(std::move(*engine));
      }
    } catch (const Declined& declined) {
      refusal = declined.what();
    }
  }
  if (engines.empty()) throw Declined(refusal);
  return engines;
}

LibraryCall LoadCudnnPlan(cudnnHandle_t handle, const ConvProblem& problem, const std::string& serialized) {
  size_t place = 0;
  if (std::from_chars(serialized.data(), serialized.data() + serialized.size(), place).ec == std::errc()) {
    const std::vector<ConvEngine> engines = ListCudnnEngines(handle, problem);
    if (place >= engines.size()) throw Declined("cuDNN no longer offers that engine");
    return engines[place].plan();
  }
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.Set(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
           std::vector<char>(serialized.begin(), serialized.end()));
  return CallOf(handle, plan, problem);
}

}  // namespace assay::cuda
