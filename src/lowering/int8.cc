#include "lowering/lowering.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "engine/pipeline_spec.h"
#include "kernels/multiply_int8.h"
#include "lowering/calibration.h"
#include "verify/differences.h"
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

// Whether InsertQuantization can find these weights in the graph as it was given.
bool HasStoredWeights(const Graph& graph, ValueId weights) {
  const Node* node = ProducerOf(graph, weights);
  if (node == nullptr) return graph.ConstantOf(weights) != nullptr;
  const bool is_matrix_swap = node->op == "Transpose" &&
                              node->Get<std::vector<int64_t>>("perm", {1, 0}) == std::vector<int64_t>{1, 0};
  return (node->op == "Identity" || is_matrix_swap) && HasStoredWeights(graph, node->inputs[0]);
}

Quantization MarkLayers(const BoundModel& model, const std::set<std::string>& kept,
                        const Int8Options& options) {
  const Int8Scope scope = options.scope;
  const bool is_symmetric = options.is_symmetric;
  const Graph& graph = options.part != nullptr ? *options.part : model.fixed;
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
class PartlyQuantized {
 public:
  PartlyQuantized(const BoundModel& model, const Quantization& all, int threads)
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

  // Returns the layers for which tuning chose INT8; or all of them, for a model that is too small to time.
  std::vector<std::string> FasterInInt8(const NamedTensors& inputs) const {
    constexpr double kFewFlops = 2e7;
    std::vector<StepTime> steps;
    Compile(all_, true).Run(inputs, &steps);
    double flops = 0;
    for (const StepTime& step : steps) flops += step.flops;
    std::vector<std::string> layers;
    for (const auto& [name, means] : all_.layers) {
      const auto is_int8 = [&, node = NodeOf(name)](const StepTime& step) {
        return step.name == node && step.type == "int8";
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
    PipelineSpec spec = spec_;
    spec.precision.quantization = quantization;
    return {model_.fixed, spec, {threads_, tunes}};
  }

  const BoundModel& model_;
  const Quantization& all_;
  int threads_;
  PipelineSpec spec_ = SpecOfPart(model_.fixed, kMixedBackend);
};

// Each layer is tried alone, on a few of the calibration samples. The most harmful come first.
void RankByHarm(const BoundModel& model, const PartlyQuantized& runs, const SampleSource& source,
                const SampleSplit& split, std::vector<std::string>& layers) {
  constexpr size_t kFewSamples = 4;
  std::vector<int64_t> few;
  for (size_t i = 0; i < std::min(kFewSamples, split.calibration.size()); ++i)
    few.push_back(
        split.calibration[i * split.calibration.size() / std::min(kFewSamples, split.calibration.size())]);
  const Answers expected = runs.Run({}, source, few);
  std::map<std::string, double> harm;
  for (const std::string& layer : layers)
    harm[layer] = DropBetween(model, expected, runs.Run(runs.With({&layer, 1}), source, few));
  std::ranges::stable_sort(layers, std::greater(), [&](const std::string& layer) { return harm[layer]; });
}

Finding Summarize(const Precision& precision, const Int8Options& options, double drop, size_t held_out) {
  // Without a stated budget, all that was asked is whether the model survives.
  constexpr double kRuinous = 0.25;
  const double budget = options.max_drop.value_or(kDefaultDrop);
  std::string text =
      Format("{} in {}INT8; the drop is {:.2g}% on {}, where {:.3g}% is allowed",
             Counted(std::ssize(precision.quantization.layers), "layer"),
             std::string_view(precision.quantization.is_symmetric ? "symmetric " : ""), 100 * drop,
             Counted(static_cast<int64_t>(held_out), "held-out sample"), 100 * budget);
  for (const auto& [reason, names] : precision.float_nodes) {
    text += Format("\nkept in FP32, for {}: {}", reason,
                   reason == "speed" ? Counted(std::ssize(names), "layer") : Join(names, ", "));
  }
  if (precision.quantization.empty())
    return Warn("{}\nSo the engine is all FP32. A larger --max-drop, or --all-int8, would lower more.", text);
  if (drop <= budget) return Pass("{}", text);
  if (options.samples.empty())
    return Warn("{}\nOn generated data that proves nothing: give real samples.", text);
  if (!options.max_drop && drop <= kRuinous)
    return Warn("{}\nWithout a stated --max-drop, only {}% fails.", text, 100 * kRuinous);
  return Fail("{}\n{}", text, options.advice);
}

}  // namespace

Lowering LowerToInt8(const BoundModel& model, const Int8Options& options, const Progress& progress) {
  const Int8Scope scope = options.scope;
  const Graph& fixed = model.fixed;
  if (std::ranges::any_of(fixed.nodes, Quantizes))
    ThrowUnsupported("the model is quantised already, so build it without --precision int8");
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
  if (split.calibration.empty())
    return {.failure = Check{"calibration", CheckStatus::kFail, split.findings[0].message}};

  Quantization all = MarkLayers(model, kept, options);
  Lowering lowering = {.precision = {"int8"},
                       .findings = {{"calibration", split.findings}},
                       .constant_inputs = split.constant_inputs};
  std::ranges::move(Calibrate(model, source, split, options.threads, all),
                    std::back_inserter(lowering.findings["calibration"]));

  const PartlyQuantized runs(model, all, options.threads);
  const Answers expected = runs.Run({}, source, split.held_out);
  const auto drop_with = [&](std::span<const std::string> layers) {
    return DropBetween(model, expected, runs.Run(runs.With(layers), source, split.held_out));
  };
  std::vector<std::string> layers;
  for (const auto& [name, means] : all.layers) layers.push_back(name);
  Precision& precision = lowering.precision;
  if (!options.keep_float.empty()) precision.float_nodes["--keep-float"] = options.keep_float;
  if (scope == Int8Scope::kWithinBudget && !all.is_symmetric) {
    progress("timing each layer in INT8 and in FP32");
    const std::vector<std::string> gaining = runs.FasterInInt8(source.read(0));
    for (const std::string& layer : std::exchange(layers, gaining)) {
      if (std::ranges::count(gaining, layer) == 0)
        precision.float_nodes["speed"].push_back(runs.NodeOf(layer));
    }
  }
  double drop = drop_with(layers);
  const double budget = options.max_drop.value_or(kDefaultDrop);
  if (scope == Int8Scope::kWithinBudget && !(drop <= budget)) {
    progress(Format("the drop is {:.2g}%, so finding the layers that hurt most", 100 * drop));
    RankByHarm(model, runs, source, split, layers);
    size_t too_few = 0;
    size_t enough = layers.size();
    for (drop = 0; enough > too_few + 1;) {
      const size_t middle = too_few + std::max<size_t>(1, (enough - too_few) / 3);
      const double found = drop_with(std::span(layers).subspan(middle));
      (found <= budget ? enough : too_few) = middle;
      if (found <= budget) drop = found;
    }
    for (const std::string& layer : std::span(layers).first(enough))
      precision.float_nodes["accuracy"].push_back(runs.NodeOf(layer));
    layers.erase(layers.begin(), layers.begin() + static_cast<ptrdiff_t>(enough));
  }
  precision.quantization = runs.With(layers);
  lowering.findings["precision"] = {Summarize(precision, options, drop, split.held_out.size())};
  return lowering;
}

}  // namespace assay
