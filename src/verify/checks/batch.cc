#include <algorithm>
#include <set>

#include "base/difference.h"
#include "base/text.h"
#include "engine/batching.h"
#include "engine/generate.h"
#include "verify/checks/checks.h"
#include "verify/output_error.h"

namespace assay {
namespace {

// The samples, and then generated rows, so that no two are equal.
NamedTensors DistinctRows(const Trial& trial, int count) {
  constexpr uint32_t kUnusedSeeds = 1000;
  const Subject& subject = trial.subject;
  std::vector<NamedTensors> chosen;
  const auto is_new = [&](const NamedTensors& sample) {
    return std::ranges::none_of(chosen, [&](const NamedTensors& other) {
      return std::ranges::any_of(subject.manifest.batched, [&](const std::string& name) {
        return !(subject.recipe && IsConstantInput(*subject.recipe, name)) &&
               AreIdentical(sample.at(name), other.at(name));
      });
    });
  };
  for (const Sample& sample : trial.samples.items) {
    if (std::ssize(chosen) * subject.solo < count && is_new(sample.inputs)) chosen.push_back(sample.inputs);
  }
  while (std::ssize(chosen) * subject.solo < count) {
    chosen.push_back(GenerateTensors(subject.fixed.Describe(subject.fixed.inputs), subject.recipe_or_null(),
                                     kUnusedSeeds + chosen.size()));
  }
  std::map<std::string, std::vector<Tensor>> parts;
  for (const NamedTensors& sample : chosen) {
    for (const std::string& name : subject.manifest.batched) parts[name].push_back(sample.at(name));
  }
  NamedTensors inputs = trial.samples.items[0].inputs;
  for (const auto& [name, list] : parts) inputs[name] = Concatenate(list, 0);
  return inputs;
}

// The first node that reads across the batch: it is the first whose result does not keep the batch's axis.
std::string DescribeMixer(const Subject& subject, int batch) {
  const Graph graph = FixedAtBatch(subject.graph, subject.manifest, batch);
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

// Another batch size may use another algorithm, and so another order of summation.
bool IsRounding(Trial& trial, const OutputError& found) {
  Reference& reference = trial.reference;
  if (trial.rounding() == Rounding::kFloat16 && found.error <= kAllowedWhenRounded) return true;
  return found.error <=
         4 * ErrorOf(trial.subject, found.output, reference.answers(), trial.disturbed_answers()).error;
}

class BatchCheck {
 public:
  explicit BatchCheck(Trial& trial)
      : trial_(trial), rows_(DistinctRows(trial, trial.subject.manifest.info.batch.max)) {}

  std::optional<Finding> Compare(int batch) {
    std::vector<int64_t> order(batch);
    // Backwards, so that no row is where it is when run alone or in a smaller batch.
    for (int64_t place = batch; int64_t& row : order) row = --place;
    const NamedTensors outputs = trial_.pipeline.Run(SelectSamples(trial_.subject.manifest, rows_, order));
    for (const auto& [name, output] : outputs) {
      const std::optional<int> axis = BatchAxisOf(trial_.subject.manifest, name);
      if (axis && batch > 1 && (*axis >= std::ssize(output.shape()) || output.shape()[*axis] != batch))
        return Frozen(batch, name, output.shape());
    }
    Answers alone;
    Answers together;
    for (int place = 0; place < batch; ++place) {
      alone.push_back(Solo(order[place]));
      together.push_back(batch == 1 ? outputs
                                    : SelectOutputRows(trial_.subject.manifest, outputs, batch, place, 1));
    }
    for (const auto& [name, output] : outputs) {
      const OutputError found = ErrorOf(trial_.subject, name, alone, together);
      if (found.IsWithin() || IsRounding(trial_, found)) continue;
      return Fail(
                 "in a batch of {}, row {} of '{}' differs by {:.2g} from that sample run alone: the rows "
                 "affect each other.{}",
                 batch, found.sample, name, found.error, DescribeMixer(trial_.subject, batch))
          .About(name);
    }
    return std::nullopt;
  }

  // Where every row gives the same, any mixing of rows would pass.
  bool AreRowsAlike() const {
    return std::ranges::all_of(solo_, [&](const auto& row) {
      return WorstErrorOf(trial_.subject, {&solo_.begin()->second, 1}, {&row.second, 1}).error == 0;
    });
  }

 private:
  // Where the engine takes no single sample, the batch is filled with copies of it.
  const NamedTensors& Solo(int64_t row) {
    if (!solo_.contains(row))
      solo_[row] = trial_.Run(SelectSamples(trial_.subject.manifest, rows_, {&row, 1}));
    return solo_[row];
  }

  Finding Frozen(int batch, const std::string& output, const Shape& shape) const {
    return Fail(
               "at a batch of {}, '{}' has shape {}, with no row for each sample: the export froze the "
               "batch.{}\nExport it with a "
               "dynamic batch, or build with --batch 1.",
               batch, output, ToString(shape), DescribeMixer(trial_.subject, batch))
        .About(output);
  }

  Trial& trial_;
  NamedTensors rows_;
  std::map<int64_t, NamedTensors> solo_;
};

// After all that the other checks have run, so that any state which they left would show.
std::optional<Finding> Repeat(Trial& trial) {
  const NamedTensors& first = trial.answers()[0];
  for (const auto& [name, again] : trial.Run(trial.samples.items[0].inputs)) {
    if (AreIdentical(again, first.at(name))) continue;
    return Fail(
               "two runs on the same input differ by {:.2g} in '{}': the model draws random numbers, or the "
               "engine keeps state",
               LargestDifference(first.at(name), again), name)
        .About(name);
  }
  return std::nullopt;
}

// An engine for one sample at a time splits larger inputs, which is right only if the model's rows are
// independent.
Finding CheckSplitting(Trial& trial) {
  const Subject& subject = trial.subject;
  Finding fine = Pass("a repeated run gives the same bits");
  const auto is_open = [](const TensorInfo& input) {
    return !input.shape.empty() && input.shape[0] == kOpen;
  };
  if (std::ranges::none_of(subject.manifest.info.inputs, is_open)) return fine;
  const NamedTensors rows = DistinctRows(trial, 2);
  const int64_t second = 1;
  NamedTensors outputs;
  NamedTensors apart;
  try {
    outputs = trial.reference.Run(rows);
    apart = trial.reference.Run(SelectSamples(subject.manifest, rows, {&second, 1}));
  } catch (const Error&) {
    return fine;  // The model takes only one row, so one at a time is the only meaning.
  }
  for (const auto& [name, both] : outputs) {
    const Tensor& alone = trial.reference.answers()[0].at(name);
    const std::optional<int> axis = BatchAxisOf(subject.manifest, name);
    if (!axis) continue;
    if (*axis < std::ssize(both.shape()) && both.shape()[*axis] == 2) {
      // A sequence's first step does not depend on the second, so it is the second row that tells.
      const NamedTensors together = SelectOutputRows(subject.manifest, {{name, both}}, 2, 1, 1);
      const OutputError found = ErrorOf(subject, name, {&apart, 1}, {&together, 1});
      if (found.IsWithin() || IsRounding(trial, found)) continue;
    } else if (both.size() != alone.size()) {
      continue;  // A frozen reshape has run the rows together, or their number depends on the data.
    }
    trial.may_split = false;
    return Warn(
        "the rows of '{}' affect each other in '{}', so the engine takes only one.\nIf that axis is no "
        "batch, but time, fix its "
        "length with --shape.",
        *subject.manifest.batched.begin(), name);
  }
  return fine;
}

// Ultralytics' built-in suppression loops over as many rows as it was exported with, and leaves the rest
// empty.
std::optional<Finding> UnrolledSuppression(const Subject& subject) {
  const auto entry = [&](const std::string& key) {
    return subject.metadata.contains(key) ? subject.metadata.at(key) : "";
  };
  const auto suppressions = std::ranges::count(subject.graph.nodes, "NonMaxSuppression", &Node::op);
  if (entry("args").find("'nms': True") == std::string::npos || suppressions == 0 ||
      suppressions >= subject.manifest.info.batch.max)
    return std::nullopt;
  return Fail(
      "the export suppresses boxes for only {}, and gives none for the rest of a batch of {}: export it with "
      "batch={}",
      Counted(suppressions, "picture"), subject.manifest.info.batch.max, subject.manifest.info.batch.max);
}

}  // namespace

Findings CheckBatch(Trial& trial) {
  const BatchProfile& profile = trial.subject.manifest.info.batch;
  if (const std::optional<Finding> finding = Repeat(trial)) return {*finding};
  if (profile.max == 1) return {CheckSplitting(trial)};
  if (const std::optional<Finding> finding = UnrolledSuppression(trial.subject)) return {*finding};

  BatchCheck check(trial);
  for (const int batch : {profile.max, profile.min, profile.opt}) {
    if (const std::optional<Finding> finding = check.Compare(batch)) return {*finding};
  }
  if (const std::optional<Finding> finding = Repeat(trial)) return {*finding};
  if (check.AreRowsAlike())
    return {
        Warn("every sample gives the same output, so they cannot show that a batch's rows stay apart: give "
             "real ones with --samples")};
  if (std::ranges::count(trial.subject.graph.nodes, "DynamicQuantizeLinear", &Node::op) > 0) {
    return {
        Warn("the model picks its 8-bit scales from each whole batch, so a row's rounding depends on the "
             "other rows")};
  }
  std::vector<std::string> sizes;
  for (const int batch : std::set{profile.min, profile.opt, profile.max})
    sizes.push_back(std::to_string(batch));
  return {Pass("in batches of {}, each row equals its solo run, and a repeated run gives the same bits",
               Join(sizes, ", "))};
}

}  // namespace assay
