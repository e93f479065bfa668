#include "cli/gate_request.h"

#include <algorithm>
#include <sstream>

#include "cli/command_line.h"
#include "cli/describe.h"

namespace assay::cli {
namespace {

void SetPrecision(GateRequest& request, const std::string& precision) {
  if (request.has_precision && precision != request.options.precision) {
    Refuse("--fp16 and --precision ask for different precisions; give one of them");
  }
  request.options.precision = precision;
  request.has_precision = true;
}

void AddShape(BuildOptions& options, const std::string& text) {
  const auto [entry, is_new] = options.shapes.insert(ParseNamedShape(text));
  if (!is_new) Refuse("'{}' is given twice: give it once", entry->first);
}

void AddSize(BuildOptions& options, Size size) {
  if (options.size) {
    options.sizes.push_back(size);
  } else {
    options.size = size;
  }
}

Flag ListFlag(const std::string& name, const std::string& value, const std::string& help,
              std::vector<std::string>& list) {
  const auto take = [&list](const std::string& text) {
    std::istringstream items(text);
    for (std::string item; std::getline(items, item, ',');) list.push_back(item);
  };
  return {.names = name, .value = value, .help = help, .take = take, .repeats = true};
}

}  // namespace

void GateRequest::AddModelFlags(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {
          {"--recipe", "FILE|PRESET",
           "A TOML file, or a preset such as imagenet, yolo or unet (default: the model's metadata)",
           Into(options.recipe)},
          {"--labels", "FILE", "Class names, one a line", Into(options.labels)},
          {"--no-dynamic", "", "Fix the batch", Sets(options.dynamic, false)},
          {"--size", "N|HxW", "Height x width, where the model's are dynamic",
           [this](const std::string& text) { AddSize(options, ParseSize(text)); }},
          ListFlag("--allow", "CHECK[:NAME]", "Waive a failed check, or its finding about one input or node",
                   options.allow),
          ListFlag("--require", "CHECK,...", "Fail if one of these checks is skipped", options.require),
          ThreadsFlag(options.threads),
          JsonFlag(json),
          {"-v,--verbose", "", "Print every step, and why each skipped check was skipped",
           [this](const std::string&) {
             verbose = true;
             progress.ShowEveryStep();
           }},
      });
}

void GateRequest::AddFlags(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {
          {"--backend", "NAME", "auto (default), hailo, cpu+onnxruntime, or one that `assay --version` lists",
           Into(options.backend)},
          {"--hw-arch", "CHIP", "With --backend hailo: hailo8, hailo8l or hailo10h",
           Into(options.hailo.hw_arch)},
          {"--precision", "NAME", "fp32 (default), fp16 or bf16 where that is safe, or int8",
           [this](const std::string& text) { SetPrecision(*this, text); }},
          {"--fp16", "", "Short for --precision fp16",
           [this](const std::string&) { SetPrecision(*this, "fp16"); }},
          {"--max-drop", "1%", "With int8: the most accuracy to lose (default: 1%)",
           [this](const std::string& text) { options.max_drop = ParseShare(text); }},
          {"--all-int8", "", "With int8: lower every layer", Sets(options.all_int8)},
          {"--symmetric", "", "With int8: signed, with zero points of 0, as TensorRT needs",
           Sets(options.symmetric)},
          ListFlag("--keep-float", "NODE,...", "Never lower these; a name may end in *", options.keep_float),
          {"--batch", "MIN,OPT,MAX", "The batch sizes to run, or N for one (default: the model's own, or 1)",
           [this](const std::string& text) { options.batch = ParseBatch(text); }},
          {.names = "--shape",
           .value = "NAME=AxBx...",
           .help = "An input's whole shape; once for each input",
           .take = [this](const std::string& text) { AddShape(options, text); },
           .repeats = true},
          {"--samples", "FOLDER|NPZ", "What to check the engine on (default: generated data)",
           Into(options.samples)},
          {"--report", "FILE.html", "Write the verdict as a page, with plots and the worst samples",
           Into(options.report)},
      });
  AddModelFlags(flags);
  Flag& size = *std::ranges::find(flags, "--size", &Flag::names);
  size.help += "; once for each size that the engine is to have";
  size.repeats = true;
}

void GateRequest::AddCheckpointFlags(std::vector<Flag>& flags) {
  CheckpointOptions& checkpoint = options.checkpoint;
  flags.insert(
      flags.end(),
      {
          {"--model-class", "MODULE:CLASS", "The class whose state dict the checkpoint holds",
           Into(checkpoint.model_class)},
          {"--model-args", "JSON", "Its arguments, as an object or a list", Into(checkpoint.model_args)},
          {"--factory", "MODULE:FUNCTION",
           "Gets the checkpoint, and returns the model and its named example inputs",
           Into(checkpoint.factory)},
          {"--strip-prefix", "TEXT", "Take this off the state dict's keys", Into(checkpoint.strip_prefix)},
          {.names = "--input",
           .value = "NAME=AxBx...[:TYPE]",
           .help = "An example input; once for each, in the order of forward()",
           .take = [&](const std::string& text) { checkpoint.inputs.push_back(text); },
           .repeats = true},
          ListFlag("--output-name", "NAME,...", "The outputs' names, in order", checkpoint.output_names),
          {"--opset", "N", "The ONNX opset (default: 18, or 12 for Ultralytics)",
           [&](const std::string& text) { checkpoint.opset = ParseWhole(text, 7, 99); }},
          {"--python", "PROGRAM", "The Python that has PyTorch (default: the active environment's)",
           Into(checkpoint.python)},
      });
}

std::string PrintVerdict(const EngineInfo& engine, Skips skips) {
  PrintChecks(engine.verdict, skips);
  if (!engine.backend.empty()) PrintLine(Format("back end {}: {}", engine.backend, engine.backend_reason));
  for (const SizeInfo& one : engine.sizes) {
    if (one.backend != engine.backend && !one.backend.empty())
      PrintLine(Format("back end {} at {}", one.backend, Describe(std::vector{one})));
  }
  const std::vector<Check>& checks = engine.verdict.checks;
  const int64_t failed = std::ranges::count(checks, CheckStatus::kFail, &Check::status);
  return failed == 0 ? "" : Format("{} of {} failed", failed, Counted(std::ssize(checks), "check"));
}

}  // namespace assay::cli
