// assay build
#include "assay/bench.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/gate_request.h"
#include "cli/json.h"
#include "cli/signals.h"

namespace assay::cli {
namespace {

// The engine may be for a device that this machine lacks, and then there is no speed to tell.
void PrintSpeed(const std::filesystem::path& path, int threads) {
  try {
    const Engine engine(path, {.threads = threads, .warn = [](const std::string& /*said already*/) {}});
    const BenchReport report = Bench(engine, {.seconds = 0.2});
    PrintLine(Format("speed: {:.3g} ms for a batch of {}, with {}", report.latency_ms.p50, report.batch,
                     Counted(engine.threads(), "thread")));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnavailable)
      PrintWarning(Format("it could not be timed: {}", error.what()));
  }
}

void PrintNextCommand(const EngineInfo& engine, const std::filesystem::path& path) {
  const std::string file = ShellWord(path.string());
  if (!engine.task) return PrintLine(Format("next: assay run {} inputs.npz -o outputs.npz", file));
  PrintLine(TraitsOf(engine).has_state ? Format("next: assay bench {} --rate 50", file)
                                       : Format("next: assay run {} photos/ -o results/", file));
}

void PrintReport(const BuildReport& report, const std::filesystem::path& path, const GateRequest& request) {
  const std::filesystem::path& prepared = request.options.hailo.prepare_only;
  const EngineInfo& engine = report.engine;
  if (const std::string failed = PrintVerdict(engine, request.skips()); !failed.empty()) {
    PrintLine(Format("no engine written: {}", failed));
  } else if (!prepared.empty()) {
    PrintLine(Format("prepared {}: run its compile.sh where Hailo's compiler is, then build again with --hef",
                     prepared.string()));
  } else if (report.up_to_date) {
    PrintLine(Format("{} is up to date; --force builds it again", path.string()));
    PrintNextCommand(engine, path);
  } else {
    const std::string use =
        engine.task ? Format("task {}", NameOf(*engine.task)) : "no recipe, so it takes only tensors";
    const std::string sizes = engine.sizes.empty() ? "" : Format("sizes {}; ", Describe(engine.sizes));
    PrintLine(Format("wrote {}: {}batch {}, {}", path.string(), sizes, Describe(engine.batch), use));
    if (engine.backend != "hailo") PrintSpeed(path, request.options.threads);
    PrintNextCommand(engine, path);
  }
}

}  // namespace

ExitStatus BuildCommand(Words words) {
  GateRequest request;
  std::filesystem::path engine;
  std::vector<Flag> flags = {
      {"MODEL", "", "An ONNX file, or anything that `assay export` takes", Into(request.model)},
      {"-o,--output", "ENGINE", "The engine file to write (required, but for --prepare-only)", Into(engine)},
      {"--no-verify", "", "Skip the checks", Sets(request.options.verify, false)},
      {"--force", "", "Build even if the engine is up to date", Sets(request.options.force)},
      {"--save-plan", "FILE", "With --backend tensorrt: also write a plain plan, for other tools",
       Into(request.options.save_plan)},
      {"--workspace", "SIZE", "The most scratch memory that a GPU back end may plan with, such as 4G",
       [&](const std::string& text) { request.options.workspace = ParseBytes(text); }},
      {"--save-onnx", "FILE", "With int8: also write the standard Q/DQ model",
       Into(request.options.save_onnx)},
      {"--onnx", "FILE", "For a checkpoint: keep the exported model", Into(request.options.checkpoint.onnx)},
      {"--prepare-only", "FOLDER", "With hailo: stop before the compiler, and leave all that it needs here",
       Into(request.options.hailo.prepare_only)},
      {"--hef", "FILE|FOLDER", "With hailo: take back what the compiler made of that folder",
       Into(request.options.hailo.hef)},
      {"--model-script", "FILE", "With hailo: an .alls file of commands for its optimiser and allocator",
       Into(request.options.hailo.model_script)},
      {"--compiler-timeout", "SECONDS",
       "With hailo: the limit for each of the compiler's steps (default: 6 hours)",
       [&](const std::string& text) { request.options.hailo.timeout = ParseSeconds(text); }},
  };
  request.AddFlags(flags);
  request.AddCheckpointFlags(flags);
  if (!ParseFlags(
          {"assay build", "Makes an engine from a model, and checks that it gives the model's answers.",
           "yolo11n.onnx -o yolo.assay --size 480 --batch 1,4,8"},
          flags, words)) {
    return kFine;
  }
  const UnwindOnSignal unwinding;
  const BuildReport report = Build(request.model, engine, request.options);
  const std::filesystem::path& prepared = request.options.hailo.prepare_only;
  if (request.json) {
    PrintJson(report, engine, prepared);
  } else {
    PrintReport(report, engine, request);
  }
  return report.engine.verdict.passed() ? kFine : kCheckFailed;
}

}  // namespace assay::cli
