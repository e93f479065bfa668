#include "lowering/lowering.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "kernels/multiply_int8.h"
#include "lowering/int8_trials.h"
#include "lowering/outliers.h"
#include "lowering/stored_tensors.h"
#include "passes/half_precision.h"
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

void RequireLowerable(const BoundModel& model, const Int8Options& options) {
  const Graph& fixed = model.fixed;
  if (std::ranges::any_of(fixed.nodes, Quantizes))
    ThrowUnsupported("the model is quantised already, so build it without --precision int8");
  if (HasFp16Layers(fixed)) ThrowUnsupported("the model is in FP16: export it in FP32, to lower it to INT8");
  const auto is_layer = [&](const std::string& output) {
    return IsHeavy(*ProducerOf(model.graph, model.graph.Find(output)));
  };
  for (const std::string& name : options.keep_float) {
    if (options.scope != Int8Scope::kThroughout &&
        std::ranges::none_of(NodesToKeep(model.graph, {name}), is_layer))
      ThrowInvalid(
          "--keep-float names '{}', which is float anyway: name the convolution or product that reads it",
          name);
  }
}

// Reports the start of `total` parts, and returns a function that reports one more as done.
std::function<void()> Counting(const Int8Options& options, size_t total) {
  if (options.advance) options.advance(0, static_cast<int64_t>(total));
  return [&options, total, done = int64_t{0}]() mutable {
    if (options.advance) options.advance(++done, static_cast<int64_t>(total));
  };
}

const Node& NodeOf(const BoundModel& model, const std::string& layer) {
  return *ProducerOf(model.fixed, model.fixed.Find(layer));
}

// Each layer, with the drop that it causes when it alone is in INT8. The most harmful come first.
using Harms = std::vector<std::pair<std::string, double>>;

Harms MeasureHarms(const Int8Trials& trials, std::span<const std::string> layers,
                   const Int8Options& options) {
  const std::function<void()> advance = Counting(options, layers.size());
  Harms harms;
  for (const std::string& layer : layers) {
    harms.emplace_back(layer, trials.DropOfOne(layer));
    advance();
  }
  std::ranges::stable_sort(harms, std::greater(), &Harms::value_type::second);
  return harms;
}

// Trying every layer of a large model takes minutes. Returns those whose inputs round most coarsely, as many
// as take seconds.
std::vector<std::string> Suspects(const BoundModel& model, const Calibration& calibration,
                                  std::vector<std::string> layers) {
  constexpr int64_t kMostSuspects = 8;
  std::ranges::stable_sort(layers, std::greater(), [&](const std::string& layer) {
    return calibration.errors.at(model.fixed.values[NodeOf(model, layer).inputs[0]].name);
  });
  layers.resize(std::min<size_t>(layers.size(), AffordableRuns(model.fixed, kMostSuspects)));
  return layers;
}

std::string DescribeHarms(const BoundModel& model, const Harms& harms, size_t layer_count) {
  constexpr size_t kMostNamed = 3;
  if (harms.size() < 2) return {};
  std::vector<std::string> parts;
  for (const auto& [layer, drop] : std::span(harms).first(std::min(kMostNamed, harms.size())))
    parts.push_back(Format("{} {:.2g}%", NodeOf(model, layer).name, 100 * drop));
  return Format(
      "\nthe largest drops from one layer alone{}: {}",
      harms.size() < layer_count ? Format(", of the {} with the coarsest inputs", harms.size()) : "",
      Join(parts, ", "));
}

// Returns how many of the layers, which are in order of harm, must go back to FP32, and the drop without
// them.
std::pair<size_t, double> FewestToKeep(const Int8Trials& trials, std::span<const std::string> layers,
                                       double budget) {
  size_t too_few = 0;
  size_t enough = layers.size();
  double drop = 0;
  while (enough > too_few + 1) {
    const size_t middle = too_few + std::max<size_t>(1, (enough - too_few) / 3);
    const double found = trials.DropWith(layers.subspan(middle));
    (found <= budget ? enough : too_few) = middle;
    if (found <= budget) drop = found;
  }
  return {enough, drop};
}

Finding Summarize(const Precision& precision, const Int8Options& options, double drop, size_t held_out,
                  const std::string& harms) {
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
  text += harms;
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
  RequireLowerable(model, options);
  std::set<std::string> kept = NodesToKeep(model.graph, options.keep_float);
  progress("calibrating");
  const SampleSource source = Cached(OpenSamples(model, options.samples));
  const SampleSplit split = SplitSamples(source);
  if (split.calibration.empty())
    return {.failure = Check{"calibration", CheckStatus::kFail, split.findings[0].message}};

  const bool is_for_cpu = options.scope != Int8Scope::kThroughout && !options.is_symmetric;
  const std::vector<std::string> decoding =
      options.scope == Int8Scope::kWithinBudget ? DecodingLayers(model.fixed) : std::vector<std::string>();
  kept.merge(NodesToKeep(model.fixed, decoding));
  Quantization all = MarkLayers(model, kept, options);
  if (is_for_cpu) all.tensors = TensorsToCalibrate(model.fixed, all);
  const Calibration calibration =
      Calibrate(model, source, split, options.threads, Counting(options, split.calibration.size()), all);
  if (is_for_cpu) {
    all.tensors.clear();
    TameOutliers(model, calibration, all);
  }
  Lowering lowering = {.precision = {"int8"},
                       .findings = {{"calibration", split.findings}},
                       .constant_inputs = split.constant_inputs};
  std::ranges::copy(calibration.findings, std::back_inserter(lowering.findings["calibration"]));

  Int8Trials trials(model, all, is_for_cpu, source, split, options.threads);
  std::vector<std::string> layers;
  for (const auto& [name, means] : all.layers) layers.push_back(name);
  Precision& precision = lowering.precision;
  if (!options.keep_float.empty()) precision.float_nodes["--keep-float"] = options.keep_float;
  if (!decoding.empty()) precision.float_nodes[kAfterTheLastLayers] = decoding;
  if (options.scope == Int8Scope::kWithinBudget && is_for_cpu) {
    progress("timing each layer in INT8 and in FP32");
    for (const std::string& layer : std::exchange(layers, trials.KeepThoseThatGain())) {
      if (std::ranges::count(layers, layer) == 0)
        precision.float_nodes["speed"].push_back(NodeOf(model, layer).name);
    }
  }
  double drop = trials.DropWith(layers);
  const double budget = options.max_drop.value_or(kDefaultDrop);
  const size_t layer_count = layers.size();
  Harms harms;
  if (options.scope == Int8Scope::kWithinBudget && !(drop <= budget)) {
    progress(Format("the drop is {:.2g}%, so finding the layers that hurt most", 100 * drop));
    harms = MeasureHarms(trials, layers, options);
    std::ranges::transform(harms, layers.begin(), &Harms::value_type::first);
    size_t count = 0;
    std::tie(count, drop) = FewestToKeep(trials, layers, budget);
    for (const std::string& layer : std::span(layers).first(count))
      precision.float_nodes["accuracy"].push_back(NodeOf(model, layer).name);
    layers.erase(layers.begin(), layers.begin() + static_cast<ptrdiff_t>(count));
  } else if (options.scope != Int8Scope::kThroughout && layers.size() > 1) {
    progress("finding the layers that cost the most accuracy");
    harms = MeasureHarms(trials, Suspects(model, calibration, layers), options);
  }
  precision.quantization = trials.With(layers);
  lowering.findings["precision"] = {
      Summarize(precision, options, drop, split.held_out.size(), DescribeHarms(model, harms, layer_count))};
  return lowering;
}

}  // namespace assay
