#include "backends/cpu/backend.h"

#include <mutex>

#include "backends/cpu/executable.h"

namespace assay {
namespace {

Graph Prepared(Graph graph, std::span<const Shape> shapes, const Evaluator& evaluator) {
  FixShapes(graph, shapes, evaluator);
  Simplify(graph);
  return graph;
}

class CpuProgram final : public Program {
 public:
  struct Compiled {
    Executable executable;
    std::vector<DataType> output_types;
  };

  CpuProgram(Graph graph, const CompileOptions& options)
      : graph_(std::move(graph)),
        evaluator_(options.evaluator),
        machine_{.threads = options.threads},
        pool_(options.threads) {
    For(options.input_shapes);
  }

  std::unique_ptr<Session> NewSession() const override;

  ThreadPool& pool() const { return pool_; }

  const Compiled& For(const std::vector<Shape>& shapes) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = compiled_.find(shapes); found != compiled_.end()) return *found->second;
    Graph graph = graph_;
    FixShapes(graph, shapes, evaluator_);
    std::vector<DataType> types;
    for (const TensorInfo& output : graph.Describe(graph.outputs)) types.push_back(output.type);
    Simplify(graph);
    Plan plan = MakePlan(graph);
    graph = {};  // So that each layer's folded weights are freed as they are packed.
    std::unique_ptr<Compiled> compiled(new Compiled{{std::move(plan), machine_, weights_}, types});
    return *(compiled_[shapes] = std::move(compiled));
  }

 private:
  Graph graph_;
  Evaluator evaluator_;
  Machine machine_;
  mutable ThreadPool pool_;
  mutable std::mutex mutex_;  // For the two below.
  mutable WeightCache weights_;
  mutable std::map<std::vector<Shape>, std::unique_ptr<Compiled>> compiled_;
};

class CpuSession final : public Session {
 public:
  explicit CpuSession(const CpuProgram& program) : program_(program) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* profile) override {
    std::vector<Shape> shapes;
    std::vector<Tensor> floats;
    for (const DeviceTensor& input : inputs) {
      shapes.push_back(input.tensor.shape());
      floats.push_back(input.tensor.As(DataType::kFloat32));
    }
    if (last_ == nullptr || shapes != last_shapes_) {
      last_ = &program_.For(shapes);
      last_shapes_ = shapes;
    }
    std::vector<DeviceTensor> outputs;
    for (const Tensor& output : last_->executable.Run(floats, program_.pool(), memory_, profile)) {
      outputs.push_back({output.As(last_->output_types[outputs.size()])});
    }
    return outputs;
  }

 private:
  const CpuProgram& program_;
  RunMemory memory_;
  // So that a run never waits while another thread plans a new batch size.
  const CpuProgram::Compiled* last_ = nullptr;
  std::vector<Shape> last_shapes_;
};

std::unique_ptr<Session> CpuProgram::NewSession() const { return std::make_unique<CpuSession>(*this); }

class OwnBackend final : public Backend {
 public:
  std::string Target() const override { return CurrentVectorUnit().name; }

  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const override {
    return ListUnplannable(Prepared(graph, options.input_shapes, options.evaluator));
  }

  std::unique_ptr<Program> Compile(const Graph& graph, const CompileOptions& options) const override {
    return std::make_unique<CpuProgram>(graph, options);
  }
};

}  // namespace

const Backend& CpuBackend() {
  static const OwnBackend kBackend;
  return kBackend;
}

}  // namespace assay
