#include "builder/shapes.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "engine/batching.h"
#include "engine/pipeline.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// Returns nothing, with the cause in `problem`, if the graph cannot take that batch.
std::optional<Graph> TryBatch(const BoundModel& model, int batch, std::string& problem) {
  try {
    return FixedAtBatch(model.graph, model.signature, batch);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    problem = error.what();
    return std::nullopt;
  }
}

Check BrokenStructure(const std::string& problem) {
  return {"structure", CheckStatus::kFail,
          problem + "\nThe graph contradicts itself: export the model again."};
}

Check FrozenBatch(int batch, int working, const std::string& problem) {
  return {"batch", CheckStatus::kFail,
          Format("the export froze the batch, so the graph cannot take {}: {}.\nExport it with a dynamic "
                 "batch, or build with --batch {}.",
                 Counted(batch, "sample"), problem, working)};
}

void BlameChosenSize(const BoundModel& model, const std::vector<TensorInfo>& declared,
                     const std::string& problem) {
  for (size_t i = 0; i < declared.size(); ++i) {
    const TensorInfo& input = model.signature.inputs[i];
    std::vector<std::string> chosen;
    for (size_t axis = 1; axis < input.shape.size(); ++axis) {
      if (axis >= declared[i].shape.size() || declared[i].shape[axis] == kOpen)
        chosen.push_back(std::to_string(input.shape[axis]));
    }
    if (chosen.empty()) continue;
    ThrowInvalid("the graph cannot honour the size {} for input '{}': {}. {}", Join(chosen, "x"), input.name,
                 problem,
                 AdviseOnSize(model, declared, input)
                     .value_or("An export can freeze the size that it was traced at, and many models need a "
                               "multiple of 32: try another --size"));
  }
}

// The batch is on the one axis that follows it from one size to another.
void FindBatchAxes(BoundModel& model, const Graph& larger, int batch) {
  const Graph& fixed = model.fixed;
  std::set<ValueId> varying;
  for (const ValueId input : fixed.inputs) varying.merge(ReachedByValue(fixed, input));
  for (const ValueId id : fixed.outputs) {
    const Value& one = fixed.values[id];
    if (!one.HasFixedShape() || !larger.values[id].HasFixedShape()) continue;
    if (one.shape == larger.values[id].shape && !varying.contains(id))
      model.signature.output_batch_axes[one.name] = -1;
    for (size_t axis = 1; axis < fixed.ShapeOf(id).size(); ++axis) {
      Shape grown = fixed.ShapeOf(id);
      grown[axis] = grown[axis] == model.sample_batch ? batch : kOpen;
      if (grown == larger.values[id].shape)
        model.signature.output_batch_axes[one.name] = static_cast<int>(axis);
    }
  }
}

// An output's batch is dynamic where the inputs' is.
void DescribeOutputs(BoundModel& model) {
  Signature& signature = model.signature;
  const auto batched = std::ranges::find_if(signature.inputs, [&](const TensorInfo& input) {
    return signature.input_batch_axes.contains(input.name);
  });
  signature.outputs = model.graph.Describe(model.graph.outputs);
  for (size_t i = 0; TensorInfo& output : signature.outputs) {
    // Behind an operator that ONNX does not define, the exporter's word is all that there is.
    if (const Value& value = model.fixed.values[model.fixed.outputs[i++]]; value.shape)
      output = {value.name, value.type, *value.shape};
    const std::optional<int> axis = BatchAxisOf(signature, output.name);
    if (axis && *axis < std::ssize(output.shape) && output.shape[*axis] == model.sample_batch)
      output.shape[*axis] = batched->shape[0];
  }
}

std::optional<Check> Fix(BoundModel& model, const std::vector<TensorInfo>& declared) {
  const BatchProfile profile = model.signature.batch;
  const bool is_dynamic = std::ranges::any_of(declared, [&](const TensorInfo& input) {
    return model.signature.input_batch_axes.contains(input.name) &&
           (input.shape.empty() || input.shape[0] == kOpen);
  });
  model.sample_batch = is_dynamic ? 1 : profile.opt;
  std::string problem;
  std::string other_problem;
  std::optional<Graph> fixed = TryBatch(model, model.sample_batch, problem);
  for (const int traced : {profile.opt, 2, 4, 8}) {
    if (fixed || !is_dynamic) break;
    model.sample_batch = traced;
    fixed = TryBatch(model, traced, other_problem);
  }
  if (!fixed) {
    BlameChosenSize(model, declared, problem);
    return BrokenStructure(problem);
  }
  model.fixed = std::move(*fixed);

  for (const int batch : std::set{profile.min, profile.opt, profile.max, 2}) {
    if (batch == model.sample_batch || !is_dynamic) continue;
    const std::optional<Graph> other = TryBatch(model, batch, problem);
    if (other) FindBatchAxes(model, *other, batch);
    if (!other && batch >= profile.min && batch <= profile.max)
      return FrozenBatch(batch, model.sample_batch, problem);
  }
  DescribeOutputs(model);
  return std::nullopt;
}

}  // namespace

std::optional<Check> InferShapes(BoundModel& model) {
  const std::vector<TensorInfo> declared = model.graph.Describe(model.graph.inputs);
  ApplyInputShapes(model.graph, model.signature);
  try {
    return Fix(model, declared);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kFailedCheck) throw;
    return BrokenStructure(error.what());
  }
}

}  // namespace assay
