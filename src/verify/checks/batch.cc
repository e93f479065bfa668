#include <algorithm>
#include <set>

#include "base/difference.h"
#include "base/text.h"
#include "engine/batching.h"
#include "verify/checks/checks.h"
#include "verify/differences.h"
#include "verify/input_structure.h"

namespace assay {
namespace {

// The first node that reads across the batch: it is the first whose result does not keep the batch's axis.
std::string DescribeMixer(const BoundModel& model, int batch) {
  const Graph graph = FixedAtBatch(model.graph, model.signature, batch);
  const auto leads_with_batch = [&](ValueId id) {
    const std::optional<Shape>& shape = graph.values[id].shape;
    return graph.ConstantOf(id) == nullptr && shape && !shape->empty() && (*shape)[0] == batch;
  };
  for (const Node& node : graph.nodes) {
    if (node.Input(0) == kNoValue || node.Output() == kNoValue || !leads_with_batch(node.inputs[0])) continue;
    const bool works_on_axis =
        (node.op.ends_with("Softmax") &&
         node.Int("axis", graph.opset() < 13 ? 1 : -1) % std::ssize(*graph.values[node.inputs[0]].shape) ==
             0) ||
        node.Int("training_mode", 0) != 0;
    if (works_on_axis || !leads_with_batch(node.Output()))
      return Format("\nThe batch's axis is first lost or crossed at {}.", node.Describe());
  }
  return {};
}

constexpr std::string_view kScalesByBatch =
    "the model picks its 8-bit scales from each whole batch, so a row's rounding depends on the other rows";

bool QuantizesDynamically(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [](const Node& node) { return node.op.find("DynamicQuantize") != std::string::npos; });
}

// Another batch size may use another algorithm, and so another order of summation.
bool IsRounding(CheckContext& context, const OutputError& found) {
  Reference& reference = context.reference;
  constexpr double kMostFromScales = 0.1;
  if (QuantizesDynamically(context.model.graph) && found.error <= kMostFromScales) return true;
  const Rounding rounding = context.rounding();
  if ((rounding == Rounding::kFloat16 || rounding == Rounding::kBfloat16) &&
      found.error <= AllowedWhenRounded(rounding))
    return true;
  return found.error <=
         4 * ErrorOf(context.model, found.output, reference.answers(), context.disturbed_answers()).error;
}

class BatchCheck {
 public:
  explicit BatchCheck(CheckContext& context)
      : context_(context),
        rows_(DistinctRows(context.model, context.samples, context.model.signature.batch.max)) {}

  std::optional<Finding> Compare(int batch) {
    std::vector<int64_t> order(batch);
    // Backwards, so that no row is where it is when run alone or in a smaller batch.
    for (int64_t place = batch; int64_t& row : order) row = --place;
    const NamedTensors outputs = context_.pipeline.Run(SelectSamples(context_.model.signature, rows_, order));
    for (const auto& [name, output] : outputs) {
      const std::optional<int> axis = BatchAxisOf(context_.model.signature, name);
      if (axis && batch > 1 && (*axis >= std::ssize(output.shape()) || output.shape()[*axis] != batch))
        return Frozen(batch, name, output.shape());
    }
    Answers alone;
    Answers together;
    for (int place = 0; place < batch; ++place) {
      alone.push_back(Alone(order[place]));
      together.push_back(batch == 1 ? outputs
                                    : SelectOutputRows(context_.model.signature, outputs, batch, place, 1));
    }
    for (const auto& [name, output] : outputs) {
      const OutputError found = ErrorOf(context_.model, name, alone, together);
      if (found.IsWithin() || IsRounding(context_, found)) continue;
      return Fail(
                 "in a batch of {}, row {} of '{}' differs by {:.2g} from that sample run alone: the rows "
                 "affect each other.{}",
                 batch, found.sample, name, found.error,
                 QuantizesDynamically(context_.model.graph)
                     ? Format("\nOne cause is that {}: build with --batch 1.", kScalesByBatch)
                     : DescribeMixer(context_.model, batch))
          .About(name);
    }
    return std::nullopt;
  }

  // Where every row gives the same, any mixing of rows would pass.
  bool AreRowsAlike() const {
    return std::ranges::all_of(alone_, [&](const auto& row) {
      return WorstErrorOf(context_.model, {&alone_.begin()->second, 1}, {&row.second, 1}).error == 0;
    });
  }

 private:
  // Where the engine takes no single sample, the batch is filled with copies of it.
  const NamedTensors& Alone(int64_t row) {
    if (!alone_.contains(row))
      alone_[row] = context_.Run(SelectSamples(context_.model.signature, rows_, {&row, 1}));
    return alone_[row];
  }

  Finding Frozen(int batch, const std::string& output, const Shape& shape) const {
    return Fail(
               "at a batch of {}, '{}' has shape {}, with no row for each sample: the export froze the "
               "batch.{}\nExport it with a dynamic batch, or build with --batch 1.",
               batch, output, ToString(shape), DescribeMixer(context_.model, batch))
        .About(output);
  }

  CheckContext& context_;
  NamedTensors rows_;
  std::map<int64_t, NamedTensors> alone_;
};

// After all that the other checks have run, so that any state which they left would show.
std::optional<Finding> Repeat(CheckContext& context) {
  const NamedTensors& first = context.answers()[0];
  for (const auto& [name, again] : context.Run(context.samples.items[0].inputs)) {
    if (AreIdentical(again, first.at(name))) continue;
    return Fail(
               "two runs on the same input differ by {:.2g} in '{}': the model draws random numbers, or the "
               "engine keeps state",
               LargestDifference(first.at(name), again), name)
        .About(name);
  }
  return std::nullopt;
}

// Ultralytics' built-in suppression loops over as many rows as it was exported with, and leaves the rest
// empty.
std::optional<Finding> UnrolledSuppression(const BoundModel& model) {
  const auto entry = [&](const std::string& key) {
    return model.metadata.contains(key) ? model.metadata.at(key) : "";
  };
  const auto suppressions = std::ranges::count(model.graph.nodes, "NonMaxSuppression", &Node::op);
  if (entry("args").find("'nms': True") == std::string::npos || suppressions == 0 ||
      suppressions >= model.signature.batch.max)
    return std::nullopt;
  return Fail(
      "the export suppresses boxes for only {}, and gives none for the rest of a batch of {}: export it with "
      "batch={}",
      Counted(suppressions, "picture"), model.signature.batch.max, model.signature.batch.max);
}

}  // namespace

Findings CheckBatch(CheckContext& context) {
  const BatchProfile& profile = context.model.signature.batch;
  if (const std::optional<Finding> finding = Repeat(context)) return {*finding};
  if (profile.max == 1) return {Pass("a repeated run gives the same bits")};
  if (const std::optional<Finding> finding = UnrolledSuppression(context.model)) return {*finding};

  BatchCheck check(context);
  for (const int batch : {profile.max, profile.min, profile.opt}) {
    if (const std::optional<Finding> finding = check.Compare(batch)) return {*finding};
  }
  if (const std::optional<Finding> finding = Repeat(context)) return {*finding};
  if (check.AreRowsAlike())
    return {
        Warn("every sample gives the same output, so they cannot show that a batch's rows stay apart: give "
             "real ones with --samples")};
  if (QuantizesDynamically(context.model.graph)) return {Warn("{}", kScalesByBatch)};
  std::vector<std::string> sizes;
  for (const int batch : std::set{profile.min, profile.opt, profile.max})
    sizes.push_back(std::to_string(batch));
  return {
      Pass("in batches of {}, each row equals that sample run alone, and a repeated run gives the same bits",
           Join(sizes, ", "))};
}

}  // namespace assay
