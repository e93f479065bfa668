#include "backends/onnxruntime/backend.h"

#include <algorithm>
#include <set>

#include "backends/onnxruntime/gpu_session.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/layout.h"
#include "base/process.h"
#include "base/text.h"
#include "base/zip.h"
#include "passes/half_precision.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// Returns a ZIP of the plans that the TensorRT provider wrote. The provider would reuse a plan for any model
// with the same tensor names, so the members' names start with a hash of the whole model.
std::string PackPlans(const fs::path& folder, const std::string& model_hash) {
  std::map<std::string, std::string> plans;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file())
      plans[model_hash + entry.path().filename().string()] = ReadFile(entry.path());
  }
  if (plans.empty()) return {};
  std::vector<ZipMember> members;
  for (const auto& [name, bytes] : plans) members.push_back({name, bytes});
  const TemporaryFolder scratch;
  WriteZip(scratch.path() / "plans.zip", members);
  return ReadFile(scratch.path() / "plans.zip");
}

void UnpackPlans(const std::string& cache, const std::string& model_hash, const fs::path& folder) {
  const ZipReader plans(cache, "its cached plans");
  plans.RequireModestSize();
  for (const std::string& name : plans.names()) {
    // The names come from an engine file, and must not lead out of the folder.
    if (name.starts_with(model_hash) && name.find('/') == std::string::npos)
      WriteFileAtomically(folder / name.substr(model_hash.size()), plans.Read(name));
  }
}

void AddShape(std::string& list, const std::string& input, const Shape& shape) {
  std::vector<std::string> dimensions;
  for (const int64_t dimension : shape) dimensions.push_back(std::to_string(dimension));
  list += Format("{}{}:{}", std::string_view(list.empty() ? "" : ","), input, Join(dimensions, "x"));
}

// Fixes every dimension that the profile does not vary. Renames a dynamic input whose name holds a separator
// of the provider's list of shapes.
void ApplyProfile(Graph& graph, const CompileOptions& options, GpuSessionOptions& session) {
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Shape& least = options.Least().at(i);
    const Shape& greatest = options.Greatest().at(i);
    Value& input = graph.values[graph.inputs[i]];
    input.shape = DynamicWhereDifferent(least, greatest);
    if (least == greatest) continue;
    if (input.name.find_first_of(",: ") != std::string::npos) input.name = Format("assay_input{}", i);
    AddShape(session.least_shapes, input.name, least);
    AddShape(session.common_shapes, input.name, options.input_shapes.at(i));
    AddShape(session.greatest_shapes, input.name, greatest);
  }
}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(GpuProvider provider) : provider_(provider), library_(LoadGpuLibrary(provider)) {
    RequireProvider(library_.ort, provider);
  }

  std::string Target() const override { return Format("{} on {}", library_.ort.version(), library_.device); }
  bool ComputesInHalf() const override { return true; }

  // Only compiling would reveal unsupported nodes, and for TensorRT that takes minutes.
  std::vector<std::string> Unsupported(const Graph& /*graph*/,
                                       const CompileOptions& /*options*/) const override {
    return {};
  }

  std::unique_ptr<Program> Compile(Graph given, const CompileOptions& options) const override {
    Graph graph = std::ranges::any_of(given.nodes, &Node::half)
                      ? InsertCasts(given, options.Fixed(given), Halving::kReal)
                      : given;
    GpuSessionOptions session = {
        .provider = provider_,
        .has_fp16 = std::ranges::count(graph.values, DataType::kFloat16, &Value::type) > 0,
        .has_int8 = std::ranges::count(graph.nodes, "DequantizeLinear", &Node::op) > 0,
        .workspace = options.workspace};
    ApplyProfile(graph, options, session);
    const ModelFiles model = {WriteOnnx(graph)};
    if (provider_ == GpuProvider::kCuda) return ProgramOf(Open(graph, model, options, session));

    const std::string hash = HashOf(model.onnx);
    const auto open_with_plans = [&](const std::string& cache) {
      const TemporaryFolder folder;
      if (!cache.empty()) UnpackPlans(cache, hash, folder.path());
      session.plan_folder = folder.path();
      Runtime runtime = Open(graph, model, options, session);
      return ProgramOf(std::move(runtime), PackPlans(folder.path(), hash));
    };
    // Only loading a plan tells whether it fits.
    try {
      if (!options.cache.empty()) return open_with_plans(options.cache);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported) throw;
    }
    return open_with_plans("");
  }

 private:
  // ONNX Runtime keeps arithmetic on shapes on the host, and counts that as a fallback. It is allowed once
  // the graph with that arithmetic folded away has been shown to need no CPU.
  Runtime Open(const Graph& graph, const ModelFiles& model, const CompileOptions& options,
               GpuSessionOptions session) const {
    if (std::optional<Runtime> runtime = OpenOnGpu(library_.ort, model, session)) return *runtime;
    const Graph fixed = options.Fixed(graph);
    if (!OpenOnGpu(library_.ort, {WriteOnnx(fixed)},
                   {.provider = provider_, .has_fp16 = session.has_fp16, .has_int8 = session.has_int8})) {
      const std::vector<std::string> nodes = NodesWithoutKernel(fixed);
      ThrowUnsupported("ONNX Runtime {} would run {} on the CPU", library_.ort.version(),
                       nodes.empty() ? "some of its nodes" : Join(nodes, ", "));
    }
    session.may_use_cpu = true;
    return OpenOnGpu(library_.ort, model, session).value();
  }

  // ONNX Runtime's error names no node, so the first node of each operator and type is tried alone.
  std::vector<std::string> NodesWithoutKernel(const Graph& fixed) const {
    std::vector<std::string> nodes;
    std::set<std::pair<std::string, DataType>> tried;
    for (const Node& node : fixed.nodes) {
      std::set<ValueId> inputs;
      for (const ValueId id : node.Reads()) {
        if (fixed.ConstantOf(id) == nullptr) inputs.insert(id);
      }
      if (inputs.empty() || node.Output() == kNoValue ||
          !tried.emplace(node.op, fixed.values[*inputs.begin()].type).second)
        continue;
      try {
        const Graph alone = ExtractSubgraph(fixed, {inputs.begin(), inputs.end()}, {node.Output()});
        if (!OpenOnGpu(library_.ort, {WriteOnnx(alone)}, {})) nodes.push_back(node.Describe());
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnsupported) throw;  // Not every node can stand alone.
      }
    }
    return nodes;
  }

  GpuProvider provider_;
  GpuLibrary library_;
};

}  // namespace

const Backend& OnnxRuntimeCudaBackend() {
  static const GpuBackend kBackend(GpuProvider::kCuda);
  return kBackend;
}

const Backend& OnnxRuntimeTensorRtBackend() {
  static const GpuBackend kBackend(GpuProvider::kTensorRt);
  return kBackend;
}

}  // namespace assay
