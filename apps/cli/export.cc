// assay export
#include "assay/export.h"

#include "cli/commands.h"
#include "cli/gate_request.h"
#include "cli/json.h"
#include "cli/signals.h"

namespace assay::cli {

ExitStatus ExportCommand(Words words) {
  GateRequest request;
  std::filesystem::path onnx;
  std::vector<Flag> flags = {
      {"CHECKPOINT", "",
       "An Ultralytics .pt, timm:NAME, hf:OWNER/NAME, a transformers or LeRobot folder, a .pt2, or a "
       "checkpoint",
       Into(request.model)},
      {.names = "-o,--output",
       .value = "MODEL.onnx",
       .help = "The file to write",
       .take = Into(onnx),
       .required = true},
  };
  request.AddCheckpointFlags(flags);
  request.AddModelFlags(flags);
  if (!ParseFlags(
          {"assay export", "Exports a PyTorch model to ONNX, and checks that it gives PyTorch's answers.",
           "timm:resnet18.a1_in1k -o resnet18.onnx"},
          flags, words)) {
    return kFine;
  }
  const UnwindOnSignal unwinding;
  const Verdict verdict = Export(request.model, onnx, request.options);
  if (request.json) {
    PrintJson(verdict, onnx);
  } else {
    const std::string failed = PrintVerdict({.verdict = verdict}, request.skips());
    PrintLine(failed.empty() ? Format("wrote {}", onnx.string()) : Format("no model written: {}", failed));
  }
  return verdict.passed() ? kFine : kCheckFailed;
}

}  // namespace assay::cli
