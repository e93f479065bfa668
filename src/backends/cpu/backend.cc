#include "backends/cpu/backend.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "backends/cpu/eight_bit_storage.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/shared_memory.h"
#include "backends/cpu/tuning.h"
#include "base/error.h"
#include "kernels/amx.h"
#include "kernels/multiply_bf16.h"

namespace assay {
namespace {

void SimplifyForCpu(Graph& graph) {
  ExpandQLinear(graph);
  RecognizeDynamicLayers(graph);
  Simplify(graph);
}

Graph Prepared(Graph graph, std::span<const Shape> shapes, const Evaluator& evaluator) {
  KeepWeightsAsIntegers(graph);
  FixShapes(graph, shapes, evaluator);
  SimplifyForCpu(graph);
  return graph;
}

// A fused layer keeps its name, but not its mark unless all that joined it had one.
std::set<std::string> NamesOfHalfNodes(const Graph& graph) {
  std::set<std::string> names;
  for (const Node& node : graph.nodes) {
    if (node.half) names.insert(node.name);
  }
  return names;
}

// To the routines, Step::half means that a layer may compute in BF16.
Plan PlanFor(Graph graph, const std::set<std::string>& bf16_layers) {
  ConvolveBeforeUpsampling(graph);
  FuseAttention(graph);
  StoreInEightBits(graph);
  MakeTables(graph);
  Plan plan = MakePlan(graph);
  FeedPlanesToStems(plan);
  for (Step& step : plan.steps) step.half = bf16_layers.contains(step.name);
  return plan;
}

class CpuProgram final : public Program {
 public:
  struct Compiled {
    Executable executable;
    std::vector<DataType> output_types;
  };

  CpuProgram(Graph graph, const CompileOptions& options, bool uses_bf16)
      : graph_(std::move(graph)),
        bf16_layers_(uses_bf16 ? NamesOfHalfNodes(graph_) : std::set<std::string>()),
        evaluator_(options.evaluator),
        machine_{.threads = options.threads},
        pool_(options.pool ? options.pool : std::make_shared<ThreadPool>(options.threads)),
        choices_(options.cache),
        shared_(options.cpu_memory) {
    if (shared_) choices_.Keep(shared_->algorithms());
    if (options.tunes) TuneFor(options);
    // The graph's weights are needed again only to plan another batch size.
    const bool has_one_size =
        std::ranges::all_of(graph_.inputs, [&](ValueId id) { return graph_.values[id].HasFixedShape(); });
    usual_ = &Compile(has_one_size ? std::exchange(graph_, {}) : graph_, options.input_shapes);
  }

  // Single-threaded runs never wait for each other, but each needs its own arena.
  bool RunsSideBySide() const override {
    return usual_->executable.memory_bytes() * machine_.threads <= int64_t{256} << 20;
  }

  std::string Cache() const override { return choices_.Format(); }

  std::unique_ptr<Session> NewSession() const override;

  ThreadPool& pool() const { return *pool_; }
  SharedCpuMemory* shared() const { return shared_.get(); }

  const Compiled& For(const std::vector<Shape>& shapes) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = compiled_.find(shapes); found != compiled_.end()) return *found->second;
    Expect(!graph_.outputs.empty(), "inputs of the graph's fixed shapes");
    return Compile(graph_, shapes);
  }

 private:
  const Compiled& Compile(Graph graph, const std::vector<Shape>& shapes) const {
    KeepWeightsAsIntegers(graph);
    FixShapes(graph, shapes, evaluator_);
    std::vector<DataType> types;
    for (const TensorInfo& output : graph.Describe(graph.outputs)) types.push_back(output.type);
    SimplifyForCpu(graph);
    // The graph is moved, so that each layer's folded weights are freed as they are packed.
    Plan plan = PlanFor(std::move(graph), bf16_layers_);
    std::unique_ptr<Compiled> compiled(new Compiled{{std::move(plan), machine_, choices_}, types});
    shared_ ? shared_->Add(compiled->executable, machine_.threads)
            : Executable::Pack({&compiled->executable}, weights_, machine_.threads);
    return *(compiled_[shapes] = std::move(compiled));
  }

  void TuneFor(const CompileOptions& options) {
    constexpr double kSeconds = 2;
    Tune(PlanFor(Prepared(graph_, options.input_shapes, evaluator_), bf16_layers_), machine_, *pool_,
         kSeconds, choices_);
    if (options.Least() == options.input_shapes) return;
    Tune(PlanFor(Prepared(graph_, options.least_shapes, evaluator_), bf16_layers_), machine_, *pool_,
         kSeconds / 2, choices_);
  }

  Graph graph_;
  std::set<std::string> bf16_layers_;
  Evaluator evaluator_;
  Machine machine_;
  std::shared_ptr<ThreadPool> pool_;
  Choices choices_;
  std::shared_ptr<SharedCpuMemory> shared_;  // If set, it takes the place of `weights_`.
  const Compiled* usual_ = nullptr;          // At the profile's `opt`.
  mutable std::mutex mutex_;                 // For the two below.
  mutable WeightCache weights_;
  mutable std::map<std::vector<Shape>, std::unique_ptr<Compiled>> compiled_;
};

class CpuSession final : public Session {
 public:
  explicit CpuSession(const CpuProgram& program) : program_(program) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* profile) override {
    std::vector<Tensor> floats;
    for (const DeviceTensor& input : inputs) floats.push_back(input.tensor.As(DataType::kFloat32));
    const CpuProgram::Compiled& compiled = For(floats);
    std::vector<Tensor> results;
    for (const Shape& shape : compiled.executable.output_shapes())
      results.push_back(Tensor::Uninitialized(DataType::kFloat32, shape));
    Execute(compiled.executable, floats, results, profile);

    std::vector<DeviceTensor> outputs;
    for (size_t i = 0; i < results.size(); ++i) outputs.push_back({results[i].As(compiled.output_types[i])});
    return outputs;
  }

  bool RunInPlace(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    const Executable& executable = For(inputs).executable;
    Expect(std::ranges::equal(outputs, executable.output_shapes(), {}, &Tensor::shape),
           "outputs of the plan's shapes");
    Execute(executable, inputs, outputs, nullptr);
    return true;
  }

 private:
  void Execute(const Executable& executable, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
               std::vector<StepTime>* profile) {
    SharedCpuMemory* shared = program_.shared();
    if (shared != nullptr) memory_ = shared->BorrowArena();
    executable.Run(inputs, outputs, program_.pool(), memory_, profile);
    if (shared != nullptr) shared->GiveBack(std::exchange(memory_, {}));
  }

  const CpuProgram::Compiled& For(std::span<const Tensor> inputs) {
    if (last_ != nullptr && std::ranges::equal(inputs, last_shapes_, {}, &Tensor::shape)) return *last_;
    std::vector<Shape> shapes;
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
    last_ = &program_.For(shapes);
    last_shapes_ = std::move(shapes);
    return *last_;
  }

  const CpuProgram& program_;
  RunMemory memory_;
  // So that a run never waits while another thread plans a new batch size.
  const CpuProgram::Compiled* last_ = nullptr;
  std::vector<Shape> last_shapes_;
};

std::unique_ptr<Session> CpuProgram::NewSession() const { return std::make_unique<CpuSession>(*this); }

class OwnBackend final : public Backend {
 public:
  explicit OwnBackend(bool simulates_bf16) : simulates_bf16_(simulates_bf16) {}

  std::string Target() const override {
    return CurrentVectorUnit().name + (HasAmx() ? " with AMX" : HasBf16Instructions() ? " with BF16" : "");
  }
  bool ComputesInBfloat16() const override { return simulates_bf16_ || HasBf16Instructions() || HasAmx(); }

  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const override {
    return ListUnplannable(Prepared(graph, options.input_shapes, options.evaluator));
  }

  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override {
    return std::make_unique<CpuProgram>(std::move(graph), options, options.bfloat16 && ComputesInBfloat16());
  }

 private:
  bool simulates_bf16_;
};

}  // namespace

// A fused node that is declined also declines the original nodes that Simplify merged into it.
std::set<ValueId> DeclinedByCpu(const Graph& graph) {
  Graph simple = graph;
  SimplifyForCpu(simple);
  std::vector<const Node*> nodes;
  if (ListUnplannable(simple, &nodes).empty()) return {};
  // Where integers enter a stage, nothing shows that they are small. So in a split model none stay with us.
  const auto is_wide = [&](ValueId id) {
    if (id == kNoValue || simple.ConstantOf(id) != nullptr) return false;
    return simple.values[id].type != DataType::kFloat32 && SizeOf(simple.values[id].type) > 1;
  };
  for (const Node& node : simple.nodes) {
    if (std::ranges::any_of(node.inputs, is_wide) || std::ranges::any_of(node.outputs, is_wide))
      nodes.push_back(&node);
  }
  std::set<ValueId> declined;
  for (const Node* node : nodes) declined.insert(node->outputs.begin(), node->outputs.end());
  declined.erase(kNoValue);
  std::set<ValueId> surviving;
  for (const Node& node : simple.nodes) surviving.insert(node.outputs.begin(), node.outputs.end());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    if (std::ranges::none_of(node.outputs, [&](ValueId id) { return declined.contains(id); })) continue;
    for (const ValueId id : node.Reads()) {
      if (!surviving.contains(id)) declined.insert(id);
    }
  }
  return declined;
}

const Backend& CpuBackend() {
  static const OwnBackend kBackend(false);
  return kBackend;
}

const Backend& Bf16Simulator() {
  static const OwnBackend kBackend(true);
  return kBackend;
}

}  // namespace assay
