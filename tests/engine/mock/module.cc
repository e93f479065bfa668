// A back end with memory of its own. It computes on the CPU, but keeps its tensors scrambled, so that a
// missed upload or download gives a wrong answer. It can also be told to go wrong: see fault.h.
#include <atomic>

#include "backends/cpu/backend.h"
#include "fault.h"

namespace assay {
namespace {

std::atomic<int> transfers = 0;

// Its own inverse.
Tensor Scrambled(const Tensor& tensor) {
  Tensor result = tensor.Clone();
  for (std::byte& byte : result.bytes()) byte ^= std::byte{0xA5};
  return result;
}

class MockSession final : public Session {
 public:
  MockSession(const Backend& device, std::unique_ptr<Session> host)
      : device_(device), host_(std::move(host)) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* /*profile*/) override {
    std::vector<DeviceTensor> plain;
    for (const DeviceTensor& input : inputs) plain.push_back({Scrambled(input.tensor)});
    std::vector<DeviceTensor> outputs = host_->Run(plain, nullptr);
    for (DeviceTensor& output : outputs) output = {Scrambled(output.tensor), &device_};
    return outputs;
  }

 private:
  const Backend& device_;
  std::unique_ptr<Session> host_;
};

class MockProgram final : public Program {
 public:
  MockProgram(const Backend& device, std::unique_ptr<Program> host)
      : device_(device), host_(std::move(host)) {}

  std::unique_ptr<Session> NewSession() const override {
    return std::make_unique<MockSession>(device_, WithRunFault(host_->NewSession()));
  }

 private:
  const Backend& device_;
  std::unique_ptr<Program> host_;
};

class MockBackend final : public Backend {
 public:
  std::string Target() const override { return "scrambler"; }

  std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const override {
    return CpuBackend().Unsupported(graph, options);
  }

  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override {
    return std::make_unique<MockProgram>(*this, CpuBackend().Compile(WithGraphFault(graph), options));
  }

  DeviceTensor Upload(const Tensor& tensor) const override {
    ++transfers;
    return {Scrambled(tensor), this};
  }

  Tensor Download(const DeviceTensor& tensor) const override {
    ++transfers;
    return Scrambled(tensor.tensor);
  }
};

}  // namespace

extern "C" const char* AssayModuleVersion() { return MODULE_VERSION; }

extern "C" const Backend* AssayBackend() {
  static const MockBackend kBackend;
  return &kBackend;
}

// Uploads and downloads since the last call.
extern "C" int TakeTransferCount() { return transfers.exchange(0); }

}  // namespace assay
