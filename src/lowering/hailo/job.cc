#include "lowering/hailo/job.h"

#include <algorithm>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "lowering/hailo/compiler_files.h"
#include "lowering/hailo/cut.h"
#include "lowering/hailo/objections.h"
#include "verify/tracing.h"

namespace assay {
namespace {

bool IsPlain(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Any other could be taken for a flag, be split at its equals sign, or act on the shell that runs compile.sh.
bool IsSafeArgument(const std::string& name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return IsPlain(c) || c == '/' || c == '.' || c == ':'; });
}

std::string NetworkName(const BoundModel& model, const Lowering& lowering) {
  constexpr size_t kLongestStem = 24;
  constexpr size_t kHashDigits = 8;
  std::string text = model.hash + Join(lowering.device_stages[0].outputs, "\n");
  for (const ValueId id : model.fixed.inputs) text += ToString(model.fixed.ShapeOf(id));
  for (const std::string& input : lowering.device_stages[0].inputs) {
    const auto [low, high] = lowering.precision.quantization.ranges.at(input);
    text += Format(" {:.3g} {:.3g}", low, high);
  }
  std::string stem = std::filesystem::path(model.name).stem().string().substr(0, kLongestStem);
  std::ranges::replace_if(stem, std::not_fn(IsPlain), '_');
  if (stem.empty() || std::isalpha(static_cast<unsigned char>(stem[0])) == 0) stem.insert(0, "net");
  return Format("{}_{}", stem, HashOf(text).substr(0, kHashDigits));
}

// The compiler cannot share weights between layers, as a policy's frames do.
void CopySharedWeights(Graph& graph) {
  std::set<ValueId> seen;
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) {
      const Tensor* weights = graph.ConstantOf(input);
      if (weights == nullptr || weights->type() != DataType::kFloat32 || seen.insert(input).second) continue;
      input = graph.AddConstant(Format("{}_copy{}", graph.values[input].name, graph.values.size()), *weights);
    }
  }
}

}  // namespace

std::vector<std::vector<std::string>> CompilerJob::Commands() const {
  std::vector<std::string> parse = {"hailo",      "parser",    "onnx",
                                    Model(),      "--hw-arch", target.architecture,
                                    "--har-path", Parsed(),    "--start-node-names"};
  for (const StreamInfo& input : target.inputs) parse.push_back(input.node);
  parse.emplace_back("--end-node-names");
  for (const StreamInfo& output : target.outputs) parse.push_back(output.node);
  std::vector<std::string> formats;
  for (size_t i = 0; const StreamInfo& input : target.inputs) {
    const size_t rank = graph.ShapeOf(graph.inputs[i++]).size();
    if (rank == 4) formats.push_back(input.node + (input.is_channels_first ? "=NCHW" : "=NHWC"));
    if (rank == 3 && input.is_channels_first) formats.push_back(input.node + "=NCW");
  }
  if (!formats.empty()) parse.emplace_back("--input-format");
  parse.insert(parse.end(), formats.begin(), formats.end());
  // Ours has folded the constants already, and theirs adds reshapes that the parser then refuses.
  parse.emplace_back("--disable-onnx-simplifier");
  std::vector<std::string> optimize = {"hailo",          "optimize",          Parsed(),
                                       "--hw-arch",      target.architecture, "--calib-set-path",
                                       CalibrationSet(), "--output-har-path", Optimized()};
  // The optimised archive carries the script on to the last step.
  optimize.insert(optimize.end(), {"--model-script", ModelScript()});
  return {parse,
          optimize,
          {"hailo", "compiler", Optimized(), "--hw-arch", target.architecture, "--output-dir", "."}};
}

CompilerJob MakeCompilerJob(const BoundModel& model, const Lowering& lowering, const HailoOptions& options) {
  CompilerJob job = {NetworkName(model, lowering),
                     {options.hw_arch},
                     InParserForm(NpuPart(model.fixed, lowering.device_stages)),
                     ReadModelScript(options.model_script)};
  Graph& graph = job.graph;
  const auto stream_of = [&](ValueId id) {
    const std::string& name = graph.values[id].name;
    return StreamInfo{.tensor = name,
                      .is_channels_first = graph.ShapeOf(id).size() > 2 && HasChannelsFirst(graph, id),
                      .range = lowering.precision.quantization.ranges.at(name)};
  };
  for (const ValueId id : graph.inputs) {
    StreamInfo& input = job.target.inputs.emplace_back(stream_of(id));
    if (const PictureRecipe* picture = FindPictureInput(model.recipe_or_null(), input.tensor))
      input.is_channels_first = picture->layout == PictureLayout::kNchw;
    input.stream = Format("{}/input_layer{}", job.network, job.target.inputs.size());
    if (!IsSafeArgument(input.tensor))
      graph.values[id].name = Format("assay_input{}", job.target.inputs.size());
    input.node = graph.values[id].name;
  }
  for (const ValueId id : graph.outputs) {
    StreamInfo& output = job.target.outputs.emplace_back(stream_of(id));
    const Node* producer = ProducerOf(graph, id);
    if (producer == nullptr)
      ThrowUnsupported(
          "no layer computes the output '{}', so an NPU cannot give it: export the model without it",
          output.tensor);
    std::string& name = graph.nodes[producer - graph.nodes.data()].name;
    if (!IsSafeArgument(name) || std::ranges::count(graph.nodes, name, &Node::name) > 1)
      name = Format("assay_output{}", job.target.outputs.size());
    output.node = name;
  }
  CopySharedWeights(graph);
  return job;
}

void WriteCompilerJob(const CompilerJob& job, const std::filesystem::path& folder) {
  constexpr std::string_view kStart = "#!/bin/sh\n# Run this where Hailo's Dataflow Compiler is";
  if (const std::filesystem::path old = folder / "compile.sh";
      std::filesystem::exists(old) && ReadFileStart(old, kStart.size()) != kStart)
    ThrowInvalid("'{}' is not one that Assay wrote, and would be replaced: choose another folder",
                 old.string());
  WriteFileAtomically(folder / job.Model(), WriteOnnx(job.graph, true));
  const std::vector<std::vector<std::string>> commands = job.Commands();
  // `tee` hides the optimiser's status, so its result shows whether it succeeded.
  const std::string script = Format(
      "{0}, and bring this folder back.\n"
      "# Then repeat the build, with --hef {1}.hef in place of --prepare-only.\n"
      "set -e\ncd \"$(dirname \"$0\")\"\n"
      "rm -f {2} {1}.hef\n"
      "# No to adding NMS, and to cutting the model elsewhere.\n"
      "yes n | {3}\n{4} 2>&1 | tee {5}\ntest -f {2}\n{6}\n",
      kStart, job.network, job.Optimized(), Join(commands[0], " "), Join(commands[1], " "),
      job.OptimizerLog(), Join(commands[2], " "));
  WriteFileAtomically(folder / "compile.sh", script);
  std::error_code ignored;  // Not every file system has the bit, and `sh compile.sh` does without.
  std::filesystem::permissions(folder / "compile.sh", std::filesystem::perms::owner_exec,
                               std::filesystem::perm_options::add, ignored);
}

}  // namespace assay
