// assay inspect
#include "assay/inspect.h"

#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/json.h"

namespace assay::cli {
namespace {

// Lists of labels run to thousands of characters; --json has them whole.
std::string Shortened(const std::string& text) {
  constexpr size_t kLongest = 90;
  if (text.size() <= kLongest) return text;
  const size_t space = text.rfind(' ', kLongest);
  return text.substr(0, space == std::string::npos ? kLongest : space) + " ...";
}

std::string Listed(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += text.empty() ? item : ", " + item;
  return text;
}

// A row for each value, with the title on the first.
void AddRows(std::vector<Row>& rows, std::string title, const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    rows.push_back({title, value});
    title.clear();
  }
}

void AddTensors(std::vector<Row>& rows, const std::string& title, const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> lines;
  for (const TensorInfo& tensor : tensors) lines.push_back(Describe(tensor));
  AddRows(rows, title, lines);
}

void PrintModel(const ModelInfo& model) {
  std::vector<Row> rows = {{"producer", model.producer},
                           {"opset", Format("{}", model.opset)},
                           {"parameters", Format("{}", model.parameters)}};
  AddTensors(rows, "inputs", model.inputs);
  AddTensors(rows, "outputs", model.outputs);

  std::vector<std::string> operators;
  for (const auto& [kind, count] : model.operators) operators.push_back(Format("{} x{}", kind, count));
  AddRows(rows, "operators", operators);
  std::vector<std::string> metadata;
  for (const auto& [key, value] : model.metadata) metadata.push_back(Shortened(Format("{}: {}", key, value)));
  AddRows(rows, "metadata", metadata);

  PrintLine("model");
  PrintTable("ll", rows, "  ");
}

void PrintEngine(const EngineInfo& engine) {
  std::vector<Row> rows = {{"built from", Format("{} ({})", engine.model, engine.model_hash)},
                           {"built by", Format("assay {}, format {}", engine.version, engine.format)},
                           {"back end", Format("{}: {}", engine.backend, engine.backend_reason)},
                           {"precision", engine.precision},
                           {"batch", Describe(engine.batch)}};
  if (engine.sizes.empty()) {
    AddTensors(rows, "inputs", engine.inputs);
    AddTensors(rows, "outputs", engine.outputs);
  }
  for (const SizeInfo& one : engine.sizes) {
    rows.push_back({"size", Format("{}, on {}", Describe(std::vector{one}), one.backend)});
    AddTensors(rows, "  inputs", one.inputs);
    AddTensors(rows, "  outputs", one.outputs);
  }

  std::vector<std::string> stages;
  for (const StageInfo& stage : engine.stages) {
    stages.push_back(
        Shortened(Format("{}: {} -> {}", stage.backend, Listed(stage.inputs), Listed(stage.outputs))));
    for (const std::string& node : stage.nodes) stages.push_back("  " + node);
  }
  AddRows(rows, "stages", stages);
  rows.push_back({"task", std::string(engine.task ? NameOf(*engine.task) : "none: it takes only tensors")});
  if (!engine.labels.empty()) {
    rows.push_back({"labels", Shortened(Format("{}: {}", engine.labels.size(), Listed(engine.labels)))});
  }
  std::vector<std::string> recipe;
  for (const std::string& line : Lines(engine.recipe)) {
    // Indented lines are the items of the list of labels, which has its own row.
    if (!line.empty() && !line.starts_with(' ') && !line.starts_with("labels") && line != "]") {
      recipe.push_back(Shortened(line));
    }
  }
  AddRows(rows, "recipe", recipe);
  AddRows(rows, "waived", engine.verdict.allowed);

  PrintLine("engine");
  PrintTable("ll", rows, "  ");
  PrintLine(Format("checks, on {} with assay {}", engine.verdict.target, engine.verdict.version));
  PrintChecks(engine.verdict);
}

}  // namespace

ExitStatus InspectCommand(Words words) {
  std::filesystem::path path;
  int threads = 0;  // Nothing runs here, but a script may give every command the same flags.
  bool json = false;
  const std::vector<Flag> flags = {
      {"FILE", "", "An engine or an ONNX model", Into(path)}, ThreadsFlag(threads), JsonFlag(json)};
  if (!ParseFlags({"assay inspect", "Describes an engine or a model, without running it.", "yolo.assay"},
                  flags, words))
    return kFine;

  const Inspection inspection = Inspect(path);
  if (json) {
    PrintJson(inspection);
    return kFine;
  }
  PrintModel(inspection.model);
  if (inspection.engine) PrintEngine(*inspection.engine);
  return kFine;
}

}  // namespace assay::cli
