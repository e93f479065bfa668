// The hailo back end, as a module. It runs a HEF that `assay build` has put in the engine.
#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "backends/backend.h"
#include "backends/hailo/streams.h"
#include "base/error.h"

namespace assay::hailo {
namespace {

std::chrono::milliseconds TimeLimit() {
  const char* given = std::getenv("ASSAY_HAILO_TIMEOUT_MS");
  if (given == nullptr) return std::chrono::seconds(10);
  char* end = nullptr;
  const int64_t count = std::strtoll(given, &end, 10);
  if (count < 1 || count > INT32_MAX || *end != '\0')
    ThrowInvalid("ASSAY_HAILO_TIMEOUT_MS is '{}', not a count of milliseconds: correct it, or unset it",
                 std::string_view(given));
  return std::chrono::milliseconds(count);
}

std::vector<Link> LinksFor(const Graph& graph, const std::vector<ValueId>& ids,
                           std::span<const StreamInfo> known, std::span<const Stream> streams) {
  std::vector<StreamInfo> wanted;
  std::vector<Shape> shapes;
  for (const ValueId id : ids) {
    const auto info = std::ranges::find(known, graph.values[id].name, &StreamInfo::tensor);
    shapes.push_back(graph.ShapeOf(id));
    if (info == known.end() || shapes.back().empty())
      ThrowInvalid("its manifest is damaged: it has no stream for '{}'; build the engine again",
                   graph.values[id].name);
    wanted.push_back(*info);
    shapes.back()[0] = 1;
  }
  return LinkByName(wanted, shapes, streams);
}

std::vector<StreamFault> AuditLinks(const std::vector<Link>& inputs, const std::vector<Link>& outputs) {
  std::vector<StreamFault> faults;
  for (const std::vector<Link>* links : {&inputs, &outputs}) {
    for (const Link& link : *links) {
      if (const std::optional<StreamFault> fault = link.Audit(links == &outputs)) faults.push_back(*fault);
    }
  }
  return faults;
}

// Empty if this HailoRT runs code for that chip.
std::string VersionProblem(const std::string& architecture) {
  const std::array<int, 2> found = LibraryVersion();
  const bool is_10h = architecture == "hailo10h";
  if (found >= (is_10h ? std::array{5, 0} : std::array{4, 18})) return {};
  return Format("HailoRT {}.{} is too old for a {}: install {} or later, and build this module again",
                found[0], found[1], architecture, std::string_view(is_10h ? "5.0" : "4.18"));
}

// A HailoRT of the other generation does not see the chip at all, so the error names its version.
std::string FindChip() {
  std::string chip;
  try {
    chip = ChipArchitecture();
  } catch (const Error& error) {
    const std::array<int, 2> version = LibraryVersion();
    ThrowUnavailable(
        "{}. This is HailoRT {}.{}: a Hailo-8 or 8L needs a version 4 from 4.18 on, and a 10H needs 5",
        std::string_view(error.what()), version[0], version[1]);
  }
  if (const std::string problem = VersionProblem(chip); !problem.empty()) ThrowUnavailable("{}", problem);
  return chip;
}

// The chip takes one sample at a time, so all sessions share its frames.
class HefProgram final : public Program {
 public:
  HefProgram(const Graph& graph, const Precompiled& hef)
      : network_(OpenNetwork(hef.file)),
        inputs_(LinksFor(graph, graph.inputs, hef.inputs, network_->inputs)),
        outputs_(LinksFor(graph, graph.outputs, hef.outputs, network_->outputs)) {}

  std::unique_ptr<Session> NewSession() const override;

  std::vector<StreamFault> Audit() const override { return AuditLinks(inputs_, outputs_); }

  std::vector<Tensor> NewOutputs(int64_t rows) const {
    std::vector<Tensor> tensors;
    for (const Link& link : outputs_) {
      Shape shape = link.shape();
      shape[0] = rows;
      tensors.push_back(Tensor::Uninitialized(DataType::kFloat32, shape));
    }
    return tensors;
  }

  // An input with a batch of 1 is broadcast to the other inputs' batch.
  void Run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
    const std::scoped_lock lock(mutex_);
    if (is_stuck_) ThrowUnavailable("the Hailo chip has stopped answering: load the engine again");
    for (int64_t row = 0; row < outputs[0].shape()[0]; ++row) {
      for (size_t i = 0; i < inputs_.size(); ++i) {
        const size_t size = inputs_[i].size();
        inputs_[i].Send(inputs[i].values<float>().subspan((row % inputs[i].shape()[0]) * size, size));
      }
      // After a time-out or an exception, a late answer would be mistaken for the next sample's.
      is_stuck_ = true;
      is_stuck_ = !network_->Run(limit_);
      if (is_stuck_) {
        ThrowUnavailable(
            "the Hailo chip did not answer within {} ms: see `dmesg`, or raise ASSAY_HAILO_TIMEOUT_MS",
            limit_.count());
      }
      for (size_t i = 0; i < outputs_.size(); ++i) {
        const size_t size = outputs_[i].size();
        outputs_[i].Receive({const_cast<float*>(&outputs[i].values<float>()[row * size]), size});
      }
    }
  }

 private:
  std::chrono::milliseconds limit_ = TimeLimit();
  std::unique_ptr<Network> network_;
  std::vector<Link> inputs_;
  std::vector<Link> outputs_;
  mutable std::mutex mutex_;
  mutable bool is_stuck_ = false;
};

class HefSession final : public Session {
 public:
  explicit HefSession(const HefProgram& program) : program_(program) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* /*profile*/) override {
    std::vector<Tensor> given;
    int64_t rows = 1;
    for (const DeviceTensor& input : inputs) {
      given.push_back(input.tensor);
      rows = std::max(rows, input.tensor.shape()[0]);
    }
    const std::vector<Tensor> outputs = program_.NewOutputs(rows);
    program_.Run(given, outputs);
    return OnHost(outputs);
  }

  bool RunInPlace(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    program_.Run(inputs, outputs);
    return true;
  }

 private:
  const HefProgram& program_;
};

std::unique_ptr<Session> HefProgram::NewSession() const { return std::make_unique<HefSession>(*this); }

class HailoBackend final : public Backend {
 public:
  std::string Target() const override { return chip_; }

  std::vector<std::string> Unsupported(const Graph& /*graph*/, const CompileOptions& options) const override {
    if (options.precompiled) return {};
    return {"the engine has no HEF: build it with --backend hailo"};
  }

  std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const override {
    if (!options.precompiled)
      ThrowUnsupported(
          "the back end 'hailo' runs nothing but an engine's HEF: build one with --backend hailo");
    const std::string& architecture = options.precompiled->architecture;
    if (!RunsCodeFor(chip_, architecture)) {
      ThrowUnavailable("its HEF is for a {}, and this chip is a {}: build it with --hw-arch {}", architecture,
                       chip_, chip_);
    }
    return std::make_unique<HefProgram>(options.Fixed(graph), *options.precompiled);
  }

 private:
  std::string chip_ = FindChip();
};

}  // namespace

extern "C" const char* AssayModuleVersion() { return MODULE_VERSION; }

extern "C" const Backend* AssayBackend() {
  static const HailoBackend kBackend;
  return &kBackend;
}

// As HefAuditFunction in backends/registry.h.
extern "C" bool AssayAuditHef(const Graph& graph, const Precompiled& hef, std::vector<StreamFault>& faults) {
  // Each generation of HailoRT reads only the HEFs of its own chips.
  if ((LibraryVersion()[0] >= 5) != (hef.architecture == "hailo10h")) return false;
  const Streams streams = StreamsOf(hef.file);
  faults = AuditLinks(LinksFor(graph, graph.inputs, hef.inputs, streams.inputs),
                      LinksFor(graph, graph.outputs, hef.outputs, streams.outputs));
  return true;
}

}  // namespace assay::hailo
