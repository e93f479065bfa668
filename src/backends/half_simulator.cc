#include "backends/half_simulator.h"

#include "backends/onnxruntime/backend.h"
#include "passes/half_precision.h"

namespace assay {
namespace {

class SimulatorBackend final : public Backend {
 public:
  std::string Target() const override { return "any"; }
  bool ComputesInHalf() const override { return true; }

  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const override {
    return OnnxRuntimeBackend().Unsupported(graph, options);
  }

  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override {
    return CompileUnoptimized(InsertCasts(graph, options.Fixed(graph), Halving::kSimulated), options.threads);
  }
};

}  // namespace

const Backend& HalfSimulator() {
  static const SimulatorBackend kBackend;
  return kBackend;
}

}  // namespace assay
