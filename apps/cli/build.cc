// assay build
#include "assay/build.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/json.h"
#include "cli/values.h"

namespace assay::cli {
namespace {

struct Request {
  std::filesystem::path model;
  std::filesystem::path engine;
  BuildOptions options = {.progress = PrintProgress};
  bool has_precision = false;
  bool json = false;

  void SetPrecision(const std::string& precision) {
    if (has_precision && precision != options.precision) {
      Refuse("--fp16 and --precision ask for different precisions; give one of them");
    }
    options.precision = precision;
    has_precision = true;
  }

  void AddShape(const std::string& text) {
    const auto [entry, is_new] = options.shapes.insert(ParseNamedShape(text));
    if (!is_new) Refuse("'{}' is given twice", entry->first);
  }
};

std::vector<Flag> FlagsOf(Request& request) {
  BuildOptions& options = request.options;
  return {
      {"MODEL", "", "An ONNX file", Into(request.model)},
      {.names = "-o,--output",
       .value = "ENGINE",
       .help = "The engine file to write",
       .take = Into(request.engine),
       .required = true},
      {"--recipe", "FILE|PRESET",
       "A TOML file, or imagenet, yolo, unet or raw-nhwc (default: the model's metadata)",
       Into(options.recipe)},
      {"--labels", "FILE", "Class names, one a line", Into(options.labels)},
      {"--backend", "NAME", "auto (default), or one that `assay --version` lists", Into(options.backend)},
      {"--precision", "NAME", "What to compute in (default: fp32)",
       [&](const std::string& text) { request.SetPrecision(text); }},
      {"--fp16", "", "Short for --precision fp16", [&](const std::string&) { request.SetPrecision("fp16"); }},
      {"--batch", "MIN,OPT,MAX", "The batch sizes to run, or N for one (default: the model's own, or 1)",
       [&](const std::string& text) { options.batch = ParseBatch(text); }},
      {"--no-dynamic", "", "Fix the batch at OPT", Sets(options.dynamic, false)},
      {"--size", "N|HxW", "Height x width, where the model leaves them open",
       [&](const std::string& text) { options.size = ParseSize(text); }},
      {.names = "--shape",
       .value = "NAME=AxBx...",
       .help = "An input's whole shape; once for each input",
       .take = [&](const std::string& text) { request.AddShape(text); },
       .repeats = true},
      {"--samples", "FOLDER|NPZ", "What to check the engine on (default: generated data)",
       Into(options.samples)},
      {"--no-verify", "", "Skip the checks", Sets(options.verify, false)},
      {"--force", "", "Build even if the engine is up to date", Sets(options.force)},
      ThreadsFlag(options.threads),
      JsonFlag(request.json),
  };
}

void PrintReport(const BuildReport& report, const std::filesystem::path& path) {
  const EngineInfo& engine = report.engine;
  PrintChecks(engine.verdict);
  PrintLine(Format("back end {}: {}", engine.backend, engine.backend_reason));
  if (!engine.verdict.passed()) {
    const std::vector<Check>& checks = engine.verdict.checks;
    const int64_t failed = std::ranges::count(checks, CheckStatus::kFail, &Check::status);
    PrintLine(Format("no engine written: {} of {} failed", failed, Counted(std::ssize(checks), "check")));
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
  Request request;
  if (!ParseFlags("assay build",
                  "Makes an engine from an ONNX model, and checks that it gives the model's answers.",
                  FlagsOf(request), words)) {
    return kFine;
  }
  const BuildReport report = Build(request.model, request.engine, request.options);
  if (request.json) {
    PrintJson(report, request.engine);
  } else {
    PrintReport(report, request.engine);
  }
  return report.engine.verdict.passed() ? kFine : kCheckFailed;
}

}  // namespace assay::cli
