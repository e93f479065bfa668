// A Concat or an Add has one 8-bit scale for its result, set by its largest branch. A much smaller branch
// is rounded to a few quantised values, or to zero.
#include <algorithm>

#include "base/text.h"
#include "graph/operands.h"
#include "verify/checks/checks.h"
#include "verify/tracing.h"

namespace assay {
namespace {

struct Branch {
  ValueId value = kNoValue;
  double span = 0;  // Between the least and the greatest value that it should be able to take.
  bool holds_scores = false;
  bool is_certain = true;  // False for a span seen on generated data, or a constant such as a bias.
};

struct Merge {
  const Node* node = nullptr;
  double scale = 0;
  std::vector<Branch> branches;
};

class Finder {
 public:
  Finder(CheckContext& context, const Graph& graph) : context_(context), graph_(graph) {}

  std::optional<Merge> MergeAt(const Node& node) const {
    if (node.op.ends_with("QLinearConcat") || node.op.ends_with("QLinearAdd")) return OperatorMerge(node);
    if (node.op != "Concat" && node.op != "Add") return std::nullopt;
    const std::optional<double> scale = ScaleAfter(node.Output());
    if (!scale) return std::nullopt;
    Merge merge = {&node, *scale};
    for (const ValueId input : node.inputs) merge.branches.push_back(BranchOf(input, *scale));
    return merge;
  }

 private:
  // These carry their scales as operands: a tensor, its scale and its zero point, for each branch.
  std::optional<Merge> OperatorMerge(const Node& node) const {
    const bool is_add = node.op.ends_with("Add");
    const std::optional<float> scale = ScalarOf(graph_, node.Input(is_add ? 6 : 0));
    if (!scale) return std::nullopt;
    Merge merge = {&node, *scale};
    for (size_t i = is_add ? 0 : 2; i + 1 < (is_add ? 6 : node.inputs.size()); i += 3) {
      merge.branches.push_back({node.inputs[i], 255.0 * ScalarOf(graph_, node.inputs[i + 1]).value_or(*scale),
                                MakesProbabilities(SourceOf(graph_, node.inputs[i])),
                                graph_.ConstantOf(node.inputs[i]) == nullptr});
    }
    return merge;
  }

  // The scale that the value is quantised with, perhaps after a reshape or an activation that is folded in.
  std::optional<double> ScaleAfter(ValueId value) const {
    for (const Node* reader : ReadersOf(graph_, value)) {
      if (reader->op == "QuantizeLinear") return ScalarOf(graph_, reader->inputs[1]);
      if (!IsReshape(*reader) && reader->op != "Transpose" && reader->op != "Relu" && reader->op != "Clip")
        continue;
      if (const std::optional<double> scale = ScaleAfter(reader->Output())) return scale;
    }
    return std::nullopt;
  }

  // Its own calibrated range is best, since that holds for all data. Some converters give every branch the
  // shared scale, and then the values from before it have to tell.
  Branch BranchOf(ValueId value, double shared) const {
    Branch branch = {value, kInfinity, MakesProbabilities(SourceOf(graph_, value))};
    for (const Node* node = ProducerOf(graph_, value); node != nullptr && KeepsValues(graph_, *node);
         node = ProducerOf(graph_, value)) {
      const std::optional<float> own =
          node->op == "DequantizeLinear" ? ScalarOf(graph_, node->inputs[1]) : std::nullopt;
      if (own && *own < 0.99 * shared) branch.span = std::min(branch.span, 255.0 * *own);
      value = node->inputs[0];
    }
    if (branch.holds_scores) branch.span = std::min(branch.span, 1.0);
    if (branch.span < kInfinity) return branch;

    Range range;
    if (const Tensor* constant = graph_.ConstantOf(value)) {
      range = RangeOf(constant->As(DataType::kFloat32).values<float>());
      branch.is_certain = false;
    } else if (std::ranges::count(graph_.inputs, value) > 0) {
      range = RangeOf(context_.samples.items[0]
                          .inputs.at(graph_.values[value].name)
                          .As(DataType::kFloat32)
                          .values<float>());
    } else {
      const std::vector<Observed>& activations = context_.reference.activations();
      const auto seen = std::ranges::find(activations, graph_.values[value].name, &Observed::tensor);
      if (seen != activations.end()) range = seen->range;
    }
    const double span = std::max(range.greatest, 0.0F) - std::min(range.least, 0.0F);
    if (span > 0) branch.span = span;
    // One sample may leave a branch quiet, but not a hundred times quieter than it ever is.
    branch.is_certain = branch.is_certain && branch.span < shared;
    return branch;
  }

  CheckContext& context_;
  const Graph& graph_;
};

std::string NameOfBranch(const Graph& graph, const Branch& branch) {
  ValueId value = branch.value;
  for (const Node* node = ProducerOf(graph, value); node != nullptr && node->op.ends_with("uantizeLinear");
       node = ProducerOf(graph, value)) {
    value = node->inputs[0];
  }
  return graph.values[value].name;
}

std::optional<Finding> CheckMerge(const Graph& graph, const Merge& merge, bool can_keep_float) {
  // A residual branch may add only a little to the sum. A concatenated one is all that there is of it.
  const bool adds = merge.node->op.ends_with("Add");
  const double too_few = adds ? 2 : 4;
  const Branch& least = *std::ranges::min_element(merge.branches, {}, &Branch::span);
  const double levels = 1 + (least.span / merge.scale);
  if (levels >= 4 * too_few || (adds && graph.ConstantOf(least.value) != nullptr)) return std::nullopt;

  const bool beside_boxes = !adds && least.holds_scores && merge.scale * 255 > 16;
  const std::string message = Format(
      "at {}, {} share one 8-bit scale, {:.4g}.\n{}'{}' span{} {:.3g}, beside {:.3g}, and so get{} {} of "
      "256.\n{} the branches like ranges.",
      merge.node->Describe(), beside_boxes ? "boxes and scores" : "the branches", merge.scale,
      beside_boxes ? "The scores in " : "", NameOfBranch(graph, least), beside_boxes ? "" : "s", least.span,
      255 * merge.scale, beside_boxes ? "" : "s", Counted(std::lround(levels), "level"),
      can_keep_float ? "Keep that node in float, or give" : "Retrain, or rescale, to give");
  return Finding{levels < too_few && least.is_certain ? CheckStatus::kFail : CheckStatus::kWarn, message,
                 merge.node->name};
}

}  // namespace

Findings CheckRanges(CheckContext& context) {
  if (context.rounding() != Rounding::kEightBit) return {Skip("the graph is not quantised")};
  const BoundModel& model = context.model;
  const Graph graph = context.IsQuantized()
                          ? FixedAtBatch(InsertQuantization(model.graph, context.precision().quantization,
                                                            WeightForm::kRounded),
                                         model.signature, model.sample_batch)
                          : model.fixed;
  const Finder finder(context, graph);
  Findings findings;
  int64_t merges = 0;
  for (const Node& node : graph.nodes) {
    const std::optional<Merge> merge = finder.MergeAt(node);
    if (!merge || merge->branches.size() < 2) continue;
    ++merges;
    if (const std::optional<Finding> finding = CheckMerge(graph, *merge, !context.proposal.is_int8_only))
      findings.push_back(*finding);
  }
  findings.push_back(Pass("every branch of {} gets enough of the 256 levels",
                          Counted(merges, "quantised Concat or Add node")));
  return findings;
}

}  // namespace assay
