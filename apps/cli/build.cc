// assay build
#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/gate_request.h"
#include "cli/json.h"
#include "cli/signals.h"
#include "cli/values.h"

namespace assay::cli {
namespace {

void PrintReport(const BuildReport& report, const std::filesystem::path& path) {
  const EngineInfo& engine = report.engine;
  if (const std::string failed = PrintVerdict(engine); !failed.empty()) {
    PrintLine(Format("no engine written: {}", failed));
  } else if (report.up_to_date) {
    PrintLine(Format("{} is up to date; --force builds it again", path.string()));
  } else {
    const std::string use =
        engine.task ? Format("task {}", NameOf(*engine.task)) : "no recipe, so it takes only tensors";
    PrintLine(Format("wrote {}: batch {}, {}", path.string(), Describe(engine.batch), use));
  }
}

}  // namespace

ExitStatus BuildCommand(Words words) {
  GateRequest request;
  std::filesystem::path engine;
  std::vector<Flag> flags = {
      {"MODEL", "", "An ONNX file, or anything that `assay export` takes", Into(request.model)},
      {.names = "-o,--output",
       .value = "ENGINE",
       .help = "The engine file to write",
       .take = Into(engine),
       .required = true},
      {"--no-verify", "", "Skip the checks", Sets(request.options.verify, false)},
      {"--force", "", "Build even if the engine is up to date", Sets(request.options.force)},
      {"--save-plan", "FILE", "With --backend tensorrt: also write a plain plan, for other tools",
       Into(request.options.save_plan)},
      {"--workspace", "SIZE", "The most scratch memory that a GPU back end may plan with, such as 4G",
       [&](const std::string& text) { request.options.workspace = ParseBytes(text); }},
      {"--save-onnx", "FILE", "With int8: also write the standard Q/DQ model",
       Into(request.options.save_onnx)},
      {"--onnx", "FILE", "For a checkpoint: keep the exported model", Into(request.options.checkpoint.onnx)},
  };
  request.AddFlags(flags);
  request.AddCheckpointFlags(flags);
  if (!ParseFlags("assay build",
                  "Makes an engine from a model, and checks that it gives the model's answers.", flags,
                  words)) {
    return kFine;
  }
  const UnwindOnSignal unwinding;
  const BuildReport report = Build(request.model, engine, request.options);
  if (request.json) {
    PrintJson(report, engine);
  } else {
    PrintReport(report, engine);
  }
  return report.engine.verdict.passed() ? kFine : kCheckFailed;
}

}  // namespace assay::cli
