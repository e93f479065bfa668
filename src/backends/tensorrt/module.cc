// The tensorrt back end, as a module.
#include "backends/cuda/nvidia/gpu.h"
#include "backends/tensorrt/plan.h"
#include "backends/tensorrt/session.h"

namespace assay::tensorrt {
namespace {

const cuda::Gpu& TheGpu() {
  static const cuda::Gpu kGpu;
  return kGpu;
}

class PlanProgram final : public Program {
 public:
  PlanProgram(std::unique_ptr<LoadedPlan> plan, std::string bytes, std::vector<TensorInfo> inputs,
              std::vector<TensorInfo> outputs)
      : plan_(std::move(plan)),
        bytes_(std::move(bytes)),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)) {}

  std::unique_ptr<Session> NewSession() const override {
    return NewPlanSession(TheGpu(), *plan_, inputs_, outputs_);
  }
  std::string Cache() const override { return bytes_; }
  std::string Export() const override { return bytes_; }

 private:
  std::unique_ptr<LoadedPlan> plan_;
  std::string bytes_;  // Empty for an imported plan, which is a file already.
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
};

std::unique_ptr<Program> ProgramOf(const Graph& graph, std::string bytes) {
  auto plan = std::make_unique<LoadedPlan>(bytes);
  return std::make_unique<PlanProgram>(std::move(plan), std::move(bytes), graph.Describe(graph.inputs),
                                       graph.Describe(graph.outputs));
}

class TensorRtBackend final : public Backend {
 public:
  std::string Target() const override { return target_; }
  bool ComputesInHalf() const override { return true; }

  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const override {
    return ParserErrors(graph, options);
  }

  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override {
    // Only loading a plan tells whether it fits.
    try {
      if (!options.cache.empty()) return ProgramOf(graph, options.cache);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
    }
    return ProgramOf(graph, BuildPlan(graph, options, target_));
  }

  ImportedProgram Import(std::string_view file, const std::optional<Size>& size) const override {
    auto plan = std::make_unique<LoadedPlan>(file);
    ImportedProgram imported = DescribePlan(
        plan->inputs(), [&](const std::vector<Shape>& shapes) { return plan->OutputsFor(shapes); }, size);
    imported.program = std::make_unique<PlanProgram>(std::move(plan), "", imported.inputs, imported.outputs);
    return imported;
  }

 private:
  std::string target_ = OpenTensorRt(TheGpu());
};

}  // namespace

extern "C" const char* AssayModuleVersion() { return MODULE_VERSION; }

extern "C" const Backend* AssayBackend() {
  static const TensorRtBackend kBackend;
  return &kBackend;
}

}  // namespace assay::tensorrt
