#include "lowering/int8.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "engine/stages.h"
#include "kernels/multiply_int8.h"
#include "lowering/calibration.h"
#include "verify/drop.h"
#include "verify/tracing.h"

namespace assay {
namespace {

constexpr double kDefaultDrop = 0.01;

// The tensors that hardware for 8 bits holds in memory: around layers, and where branches meet.
void MarkTensors(const Graph& graph, const std::set<std::string>& kept, Quantization& quantization) {
  const auto varies = [&](ValueId id) {
    return id != kNoValue && graph.ConstantOf(id) == nullptr && graph.values[id].type == DataType::kFloat32 &&
           graph.values[id].HasFixedShape();
  };
  const auto mark = [&](ValueId id) {
    if (varies(id) && !kept.contains(graph.values[id].name))
      quantization.tensors.insert(graph.values[id].name);
  };
  std::ranges::for_each(graph.inputs, mark);
  std::ranges::for_each(graph.outputs, mark);
  for (const Node& node : graph.nodes) {
    const bool merges = node.op == "Concat" || (node.op == "Add" && std::ranges::all_of(node.inputs, varies));
    if ((!merges && !IsHeavy(node)) || kept.contains(graph.values[node.Output()].name)) continue;
    std::ranges::for_each(node.inputs, mark);
    const std::vector<const Node*> readers = ReadersOf(graph, node.Output());
    if (merges && (readers.size() != 1 || (readers[0]->op != "Relu" && readers[0]->op != "Clip")))
      mark(node.Output());
  }
}

// As InsertQuantization can find them in the graph as it was given.
bool HasStoredWeights(const Graph& graph, ValueId weights) {
  const Node* node = ProducerOf(graph, weights);
  if (node == nullptr) return graph.ConstantOf(weights) != nullptr;
  const bool is_matrix_swap = node->op == "Transpose" &&
                              node->Get<std::vector<int64_t>>("perm", {1, 0}) == std::vector<int64_t>{1, 0};
  return (node->op == "Identity" || is_matrix_swap) && HasStoredWeights(graph, node->inputs[0]);
}

Quantization MarkLayers(const BoundModel& model, const std::set<std::string>& kept, Int8Scope scope,
                        bool is_symmetric) {
  const Graph& graph = model.npu ? model.npu->graph : model.fixed;
  // A symmetric model is meant for a GPU, so nothing in it depends on this processor.
  Quantization quantization = {
      .is_narrow = scope != Int8Scope::kThroughout && !is_symmetric && NeedsNarrowWeights(),
      .is_symmetric = is_symmetric};
  for (const Node& node : graph.nodes) {
    if (!CanQuantize(graph, node) || !graph.values[node.inputs[0]].HasFixedShape() ||
        !HasStoredWeights(model.graph, node.inputs[kWeightsOperand]))
      continue;
    if (const std::string& name = graph.values[node.Output()].name; !kept.contains(name))
      quantization.layers[name];
  }
  if (scope == Int8Scope::kThroughout) MarkTensors(graph, kept, quantization);
  return quantization;
}

// Runs the model with only some of its layers in 8 bits.
class Bench {
 public:
  Bench(const BoundModel& model, const Quantization& all, int threads)
      : model_(model), all_(all), threads_(threads) {}

  Quantization With(std::span<const std::string> layers) const {
    Quantization some = all_;
    std::erase_if(some.layers,
                  [&](const auto& layer) { return std::ranges::count(layers, layer.first) == 0; });
    return some;
  }

  Answers Run(const Quantization& quantization, const SampleSource& source,
              std::span<const int64_t> indices) const {
    const Pipeline pipeline = Compile(quantization, false);
    Answers answers;
    for (const int64_t index : indices) answers.push_back(pipeline.Run(source.read(index)));
    return answers;
  }

  // The layers for which tuning chose 8 bits. In a model that takes no time, timing says nothing, so all are.
  std::vector<std::string> Gaining(const NamedTensors& inputs) const {
    constexpr double kFewFlops = 2e7;
    std::vector<StepTime> steps;
    Compile(all_, true).Run(inputs, &steps);
    double flops = 0;
    for (const StepTime& step : steps) flops += step.flops;
    std::vector<std::string> layers;
    for (const auto& [name, means] : all_.layers) {
      const auto is_int8 = [&, node = NodeOf(name)](const StepTime& step) {
        return step.name == node && step.operation.find(" int8") != std::string::npos;
      };
      if (flops < kFewFlops || std::ranges::any_of(steps, is_int8)) layers.push_back(name);
    }
    return layers;
  }

  std::string NodeOf(const std::string& layer) const {
    return ProducerOf(model_.fixed, model_.fixed.Find(layer))->name;
  }

 private:
  Pipeline Compile(const Quantization& quantization, bool tunes) const {
    Manifest manifest = manifest_;
    manifest.quantization = quantization;
    return {model_.fixed, manifest, {threads_, tunes}};
  }

  const BoundModel& model_;
  const Quantization& all_;
  int threads_;
  Manifest manifest_ = ManifestOfPart(model_.fixed, kMixedBackend);
};

// Each layer is tried alone, on a few of the calibration samples. The most harmful come first.
void RankByHarm(const BoundModel& model, const Bench& bench, const SampleSource& source,
                const SampleSplit& split, std::vector<std::string>& layers) {
  constexpr size_t kFewSamples = 4;
  std::vector<int64_t> few;
  for (size_t i = 0; i < std::min(kFewSamples, split.calibration.size()); ++i)
    few.push_back(
        split.calibration[i * split.calibration.size() / std::min(kFewSamples, split.calibration.size())]);
  const Answers expected = bench.Run({}, source, few);
  std::map<std::string, double> harm;
  for (const std::string& layer : layers)
    harm[layer] = DropBetween(model, expected, bench.Run(bench.With({&layer, 1}), source, few));
  std::ranges::stable_sort(layers, std::greater(), [&](const std::string& layer) { return harm[layer]; });
}

Finding Summarize(const Manifest& manifest, const BuildOptions& options, double drop, size_t held_out) {
  // Without a stated budget, all that was asked is whether the model survives.
  constexpr double kRuinous = 0.25;
  const double budget = options.max_drop.value_or(kDefaultDrop);
  std::string text =
      Format("{} in {}INT8; the drop is {:.2g}% on {}, where {:.3g}% is allowed",
             Counted(std::ssize(manifest.quantization.layers), "layer"),
             std::string_view(manifest.quantization.is_symmetric ? "symmetric " : ""), 100 * drop,
             Counted(static_cast<int64_t>(held_out), "held-out sample"), 100 * budget);
  for (const auto& [reason, names] : manifest.float_nodes) {
    text += Format("\nkept in FP32, for {}: {}", reason,
                   reason == "speed" ? Counted(std::ssize(names), "layer") : Join(names, ", "));
  }
  if (manifest.quantization.empty())
    return Warn("{}\nSo the engine is all FP32. A larger --max-drop, or --all-int8, would lower more.", text);
  if (drop <= budget) return Pass("{}", text);
  if (options.samples.empty())
    return Warn("{}\nOn generated data that proves nothing: give real samples.", text);
  if (!options.max_drop && drop <= kRuinous)
    return Warn("{}\nWithout a stated --max-drop, only {}% fails.", text, 100 * kRuinous);
  if (options.backend == kHailoBackend)
    return Fail(
        "{}\nThe model does not survive an NPU's 8 bits as it is. Give more samples, or retrain; a larger "
        "--max-drop lets Hailo's optimiser try.",
        text);
  return Fail("{}\nA plain INT8 build keeps the most harmful layers in float.", text);
}

}  // namespace

std::set<std::string> NodesToKeep(const Graph& graph, const std::vector<std::string>& names) {
  std::set<std::string> outputs;
  for (const std::string& name : names) {
    std::vector<std::string> known;
    bool is_found = false;
    for (const Node& node : graph.nodes) {
      if (node.Output() == kNoValue) continue;
      const std::string& output = graph.values[node.Output()].name;
      const bool matches = node.name == name || output == name ||
                           (name.ends_with('*') && node.name.starts_with(name.substr(0, name.size() - 1)));
      if (matches) outputs.insert(output);
      is_found = is_found || matches;
      known.push_back(node.name);
    }
    if (!is_found)
      ThrowInvalid(
          "--keep-float names '{}'{}, but the model has no such node: `assay bench --layers` lists their "
          "names",
          name, Suggestion(name, known));
  }
  return outputs;
}

bool QuantizesSymmetrically(const BuildOptions& options) {
  return options.precision == "int8" &&
         (options.symmetric || options.backend == "tensorrt" || options.backend == "onnxruntime-tensorrt");
}

std::optional<Check> LowerToInt8(BoundModel& model, const BuildOptions& options, Int8Scope scope, int threads,
                                 const Progress& progress) {
  const Graph& fixed = model.fixed;
  if (std::ranges::any_of(fixed.nodes, Quantizes))
    ThrowUnsupported("the model is quantised already, so {}",
                     std::string_view(model.npu ? "Hailo's compiler needs the float one that it came from"
                                                  : "build it without --precision int8"));
  if (std::ranges::any_of(fixed.nodes, [&](const Node& node) {
        return IsHeavy(node) && fixed.values[node.Output()].type == DataType::kFloat16;
      }))
    ThrowUnsupported("the model is in FP16: export it in FP32, to lower it to INT8");
  const std::set<std::string> kept = NodesToKeep(model.graph, options.keep_float);
  for (const std::string& name :
       scope == Int8Scope::kThroughout ? std::vector<std::string>() : options.keep_float) {
    const auto is_layer = [&](const std::string& output) {
      return IsHeavy(*ProducerOf(model.graph, model.graph.Find(output)));
    };
    if (std::ranges::none_of(NodesToKeep(model.graph, {name}), is_layer))
      ThrowInvalid(
          "--keep-float names '{}', which is float anyway: name the convolution or product that reads it",
          name);
  }
  progress("calibrating");
  const SampleSource source = OpenSamples(model, options.samples);
  const SampleSplit split = SplitSamples(source);
  if (split.calibration.empty()) return Check{"calibration", CheckStatus::kFail, split.findings[0].message};

  Quantization all = MarkLayers(model, kept, scope, QuantizesSymmetrically(options));
  model.calibration = split.findings;
  model.constant_inputs = split.constant_inputs;
  std::ranges::move(Calibrate(model, source, split, threads, all), std::back_inserter(model.calibration));

  const Bench bench(model, all, threads);
  const Answers expected = bench.Run({}, source, split.held_out);
  const auto drop_with = [&](std::span<const std::string> layers) {
    return DropBetween(model, expected, bench.Run(bench.With(layers), source, split.held_out));
  };
  std::vector<std::string> layers;
  for (const auto& [name, means] : all.layers) layers.push_back(name);
  Manifest& manifest = model.manifest;
  if (!options.keep_float.empty()) manifest.float_nodes["--keep-float"] = options.keep_float;
  if (scope == Int8Scope::kWithinBudget && !all.is_symmetric) {
    progress("timing each layer in INT8 and in FP32");
    const std::vector<std::string> gaining = bench.Gaining(source.read(0));
    for (const std::string& layer : std::exchange(layers, gaining)) {
      if (std::ranges::count(gaining, layer) == 0)
        manifest.float_nodes["speed"].push_back(bench.NodeOf(layer));
    }
  }
  double drop = drop_with(layers);
  const double budget = options.max_drop.value_or(kDefaultDrop);
  if (scope == Int8Scope::kWithinBudget && !(drop <= budget)) {
    progress(Format("the drop is {:.2g}%, so finding the layers that hurt most", 100 * drop));
    RankByHarm(model, bench, source, split, layers);
    size_t too_few = 0;
    size_t enough = layers.size();
    for (drop = 0; enough > too_few + 1;) {
      const size_t middle = too_few + std::max<size_t>(1, (enough - too_few) / 3);
      const double found = drop_with(std::span(layers).subspan(middle));
      (found <= budget ? enough : too_few) = middle;
      if (found <= budget) drop = found;
    }
    for (const std::string& layer : std::span(layers).first(enough))
      manifest.float_nodes["accuracy"].push_back(bench.NodeOf(layer));
    layers.erase(layers.begin(), layers.begin() + static_cast<ptrdiff_t>(enough));
  }
  manifest.info.precision = "int8";
  manifest.quantization = bench.With(layers);
  model.budget = Summarize(manifest, options, drop, split.held_out.size());
  return std::nullopt;
}

}  // namespace assay
