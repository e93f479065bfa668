#include "backends/onnxruntime/backend.h"

#include "base/error.h"

namespace assay {
namespace {

class RuntimeSession final : public Session {
 public:
  explicit RuntimeSession(const Runtime& runtime) : runtime_(runtime) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* /*profile*/) override {
    std::vector<Tensor> tensors;
    for (const DeviceTensor& input : inputs) tensors.push_back(input.tensor);
    return OnHost(runtime_.Run(tensors));
  }

 private:
  const Runtime& runtime_;
};

// Falls back to no optimisation, because ONNX Runtime's optimiser fails on some valid models.
Runtime BestRuntime(const Graph& graph, int threads) {
  try {
    return {graph, {.optimize = true, .threads = threads}};
  } catch (const Error&) {
    return {graph, {.threads = threads}};
  }
}

class RuntimeProgram final : public Program {
 public:
  RuntimeProgram(Runtime runtime, std::string cache)
      : runtime_(std::move(runtime)), cache_(std::move(cache)) {}

  std::unique_ptr<Session> NewSession() const override { return std::make_unique<RuntimeSession>(runtime_); }
  std::string Cache() const override { return cache_; }

 private:
  Runtime runtime_;
  std::string cache_;
};

class RuntimeBackend final : public Backend {
 public:
  std::string Target() const override { return RuntimeVersion(); }

  // ONNX Runtime reports an unsupported node only when loading, and stops at the first.
  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& /*options*/) const override {
    try {
      const Runtime runtime(graph, {});
      return {};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported) throw;
      return {error.what()};
    }
  }

  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override {
    return ProgramOf(BestRuntime(graph, options.threads));
  }
};

}  // namespace

std::unique_ptr<Program> ProgramOf(Runtime runtime, std::string cache) {
  return std::make_unique<RuntimeProgram>(std::move(runtime), std::move(cache));
}

std::unique_ptr<Program> CompileUnoptimized(const Graph& graph, int threads) {
  return ProgramOf(Runtime(graph, {.threads = threads}));
}

const Backend& OnnxRuntimeBackend() {
  static const RuntimeBackend kBackend;
  return kBackend;
}

}  // namespace assay
