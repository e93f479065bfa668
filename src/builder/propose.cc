#include "builder/candidates.h"

#include <algorithm>

#include "engine/pipeline_spec.h"
#include "verify/input_structure.h"

namespace assay {

BatchSplitProposal ProposeBatchSplit(const BoundModel& model, const Samples& samples, Reference& reference,
                                     const std::vector<std::string>& waivers) {
  const Signature& signature = model.signature;
  const bool is_dynamic = std::ranges::any_of(
      signature.inputs, [](const TensorInfo& input) { return std::ranges::count(input.shape, kOpen) > 0; });
  // Waiving the batch check of an engine that runs several rows at once accepts that they affect each other.
  const bool is_waived =
      signature.batch.max > 1 &&
      std::ranges::any_of(waivers, [](const std::string& waiver) { return waiver.starts_with("batch"); });
  if (is_waived || (!is_dynamic && signature.batch.max == 1)) return {};
  try {
    const std::optional<std::string> output = FindRowDependence(model, samples, reference);
    if (!output) return {};
    if (model.recipe && model.recipe->outputs.contains(*output) &&
        model.recipe->outputs.at(*output).is_squeezed)
      return {false,
              {Pass("'{}' loses its batch axis for one sample, so the engine takes one at a time", *output)}};
    return {false,
            {Warn("the rows of '{}' affect each other in '{}', so the engine takes only {}.\nIf that axis is "
                  "no batch, but time, fix its length with --shape.",
                  signature.input_batch_axes.begin()->first, *output,
                  signature.batch.max == 1 ? "one" : "the batch sizes of its profile")}};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return {false};  // Only --no-verify builds a model that has no reference.
  }
}

FrameSplitProposal ProposeFrameSplit(const BoundModel& model, const PipelineSpec& spec,
                                     const PipelineOptions& options) {
  const auto none = [](std::string_view reason) {
    return FrameSplitProposal{.findings = {Skip("each step runs the whole model: {}", reason)}};
  };
  if (!RunsOnHost(spec.stages)) return none("frames are only encoded apart on the CPU");
  const Recipe& recipe = model.recipe.value();
  const Chunking& chunking = recipe.outputs.begin()->second.chunking;
  if (chunking.execute > 1)
    return {.findings = {Skip("the whole model runs once in {} steps", chunking.execute)}};
  if (HasFeed(recipe, Feed::kState) || chunking.in_background)
    return none("it has a state, or computes in the background");
  try {
    std::unique_ptr<FrameSplit> split = FrameSplit::Find(model.graph, spec, recipe, options);
    return split ? FrameSplitProposal{std::move(split)}
                 : none("no part of it that sees one frame at a time can be cut off");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported) throw;
    return none(Format("its frame encoder does not run alone: {}", error.what()));
  }
}

}  // namespace assay
