// assay verify
#include "cli/commands.h"
#include "cli/gate_request.h"
#include "cli/json.h"
#include "cli/signals.h"

namespace assay::cli {

ExitStatus VerifyCommand(Words words) {
  GateRequest request;
  std::vector<Flag> flags = {{"FILE", "", "An engine or an ONNX model", Into(request.model)}};
  request.AddFlags(flags);
  flags.push_back(DataSetPythonFlag(request.options.checkpoint.python));
  if (!ParseFlags({"assay verify", "Runs the gate alone, and writes no engine.",
                   "yolo.assay --samples photos/ --report verdict.html"},
                  flags, words))
    return kFine;

  const UnwindOnSignal unwinding;
  const EngineInfo engine = Verify(request.model, request.options);
  if (request.json) {
    PrintJson(engine);
  } else {
    const std::string failed = PrintVerdict(engine, Skips::kExplained);
    PrintLine(failed.empty() ? "passed" : failed);
  }
  return engine.verdict.passed() ? kFine : kCheckFailed;
}

}  // namespace assay::cli
