// Stands in for the tensorrt module, sharing all of it that needs no GPU, and computes on the CPU.
//
// A plan is "ftrt" and the GPU's name on one line, each input's least, common and greatest dimensions on the
// next, and then ONNX. ASSAY_MOCK_GPU names the GPU; "full" is one with no free memory. Each plan that is
// built adds a line to the file ASSAY_MOCK_BUILDS.
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "backends/cpu/backend.h"
#include "backends/cuda/host_plan.h"
#include "backends/cuda/run_session.h"
#include "backends/onnxruntime/runtime.h"
#include "backends/tensorrt/session.h"
#include "graph/onnx.h"
#include "parser_rules.h"

namespace assay::tensorrt {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string Gpu() { return Variable("ASSAY_MOCK_GPU"); }

std::string FirstLine() { return "ftrt" + Gpu() + '\n'; }

std::string BuildPlan(const Graph& graph, const CompileOptions& options) {
  if (const std::vector<std::string> errors = QuantizationErrors(graph); !errors.empty())
    throw Error(ErrorKind::kUnsupported, errors[0]);
  std::ofstream(Variable("ASSAY_MOCK_BUILDS"), std::ios::app) << Gpu() << '\n';
  std::string plan = FirstLine();
  for (const InputRange& range : RangesOf(graph, options)) {
    for (const Shape& shape : {range.least, range.common, range.greatest}) {
      for (const int64_t dimension : shape) plan += std::to_string(dimension) + ' ';
    }
  }
  return plan + '\n' + OnnxForPlan(graph, options);
}

class MockPlan final : public Program {
 public:
  explicit MockPlan(std::string_view bytes) : bytes_(bytes) {
    if (Gpu() == "full") ThrowFromLog(ErrorKind::kInvalid, "the plan does not load", "Error 2: OutOfMemory");
    if (!bytes.starts_with(FirstLine()))
      ThrowFromLog(ErrorKind::kInvalid, "the plan does not load", "it is for another GPU");
    bytes.remove_prefix(FirstLine().size());
    const size_t end = bytes.find('\n');
    const Graph graph = ParseModel({std::string(bytes.substr(end + 1))}).graph;
    std::istringstream dimensions{std::string(bytes.substr(0, end))};
    CompileOptions options = {.evaluator = EvaluateConstants};
    std::vector<InputRange> ranges;
    for (const TensorInfo& input : inputs_ = graph.Describe(graph.inputs)) {
      InputRange range = {input.name, input.type, input.shape, input.shape, input.shape};
      for (Shape* shape : {&range.least, &range.common, &range.greatest}) {
        for (int64_t& dimension : *shape) dimensions >> dimension;
      }
      ranges.push_back(range);
      options.input_shapes.push_back(range.common);
    }
    const std::shared_ptr<Program> host = CpuBackend().Compile(graph, options);
    plan_ = std::make_unique<HostPlan>(graph, ranges, [host](const std::vector<Tensor>& inputs) {
      return RunSession(*host->NewSession(), inputs);
    });
  }

  std::unique_ptr<Session> NewSession() const override {
    return NewPlanSession(device_, *plan_, inputs_, plan_->outputs());
  }
  std::string Cache() const override { return bytes_; }
  std::string Export() const override { return bytes_; }

  void SetInputs(std::vector<TensorInfo> inputs) { inputs_ = std::move(inputs); }

  ImportedProgram Describe(const std::optional<Size>& size) const {
    return DescribePlan(
        plan_->inputs(), [&](const std::vector<Shape>& shapes) { return plan_->OutputsFor(shapes); }, size);
  }

 private:
  std::string bytes_;
  cuda::HostDevice device_{cuda::Accepts::kNothing};
  std::vector<TensorInfo> inputs_;
  std::unique_ptr<HostPlan> plan_;
};

class MockBackend final : public Backend {
 public:
  std::string Target() const override { return "mock on " + Gpu(); }
  bool ComputesInHalf() const override { return true; }

  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const override {
    const std::vector<std::string> errors = QuantizationErrors(graph);
    return errors.empty() ? CpuBackend().Unsupported(graph, options) : errors;
  }

  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override {
    const bool fits = options.cache.starts_with(FirstLine());
    return std::make_unique<MockPlan>(fits ? options.cache : BuildPlan(graph, options));
  }

  ImportedProgram Import(std::string_view file, const std::optional<Size>& size) const override {
    auto plan = std::make_unique<MockPlan>(file);
    ImportedProgram imported = plan->Describe(size);
    plan->SetInputs(imported.inputs);
    imported.program = std::move(plan);
    return imported;
  }
};

}  // namespace

extern "C" const char* AssayModuleVersion() { return MODULE_VERSION; }

extern "C" const Backend* AssayBackend() {
  static const MockBackend kBackend;
  return &kBackend;
}

}  // namespace assay::tensorrt
