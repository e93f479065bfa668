// The engine format: every key of manifest.json, in the order in which it is written.
//
// Released engines must keep opening, so a key is never renamed or removed. A new one is added with
// kOptional.
#include "engine/manifest.h"

#include "base/error.h"
#include "engine/json_keys.h"
#include "engine/sizes.h"
#include "recipe/recipe.h"

namespace assay {
namespace json_keys {

void Keys(Is<TensorInfo> auto& self, const auto& key) {
  Each(key, "name", self.name, "type", self.type, "shape", self.shape);
}

void Keys(Is<Size> auto& self, const auto& key) { Each(key, "height", self.height, "width", self.width); }

void Keys(Is<BatchProfile> auto& self, const auto& key) {
  Each(key, "min", self.min, "opt", self.opt, "max", self.max);
}

void Keys(Is<StageInfo> auto& self, const auto& key) {
  Each(key, "backend", self.backend, "inputs", self.inputs, "outputs", self.outputs, "nodes", self.nodes);
}

void Keys(Is<Check> auto& self, const auto& key) {
  Each(key, "name", self.name, "status", self.status, "message", self.message);
}

void Keys(Is<Sensitivity> auto& self, const auto& key) {
  Each(key, "input", self.input, "model", self.model, "engine", self.engine);
}

void Keys(Is<Verdict> auto& self, const auto& key) {
  Each(key, "target", self.target, "version", self.version, "checks", self.checks, "allowed", self.allowed);
  key("sensitivity", self.sensitivity, kOptional);
}

void Keys(Is<Quantization> auto& self, const auto& key) {
  Each(key, "ranges", self.ranges, "layers", self.layers, "tensors", self.tensors, "is_narrow",
       self.is_narrow);
  key("is_symmetric", self.is_symmetric, kOptional);  // Format 2.
  key("row_floors", self.row_floors, kOptional);      // Format 4, all four.
  key("output_divisors", self.output_divisors, kOptional);
  key("input_factors", self.input_factors, kOptional);
  key("smoothing", self.smoothing, kOptional);
}

void Keys(Is<Example> auto& self, const auto& key) {
  Each(key, "inputs", self.inputs, "outputs", self.outputs, "limits", self.limits, "result_limit",
       self.result_limit);
}

void Keys(Is<StreamInfo> auto& self, const auto& key) {
  Each(key, "tensor", self.tensor, "stream", self.stream, "node", self.node, "is_channels_first",
       self.is_channels_first, "range", self.range);
}

void Keys(Is<Precompiled> auto& self, const auto& key) {
  Each(key, "architecture", self.architecture, "inputs", self.inputs, "outputs", self.outputs);
}

void Keys(Is<Probe> auto& self, const auto& key) {
  Each(key, "check", self.check, "description", self.description, "example", self.example, "fills",
       self.fills, "output", self.output, "places", self.places, "right", self.right, "limit", self.limit,
       "wrong", self.wrong, "mistake", self.mistake);
}

void Keys(Is<Manifest> auto& self, const auto& key) {
  auto& [signature, stages, precision, precompiled, workspace, model_hash, caches] = self.pipeline;
  key("format", self.format);
  key("version", self.version);
  key("model", self.model);
  key("model_hash", model_hash);
  key("precision", precision.name);
  key("backend", self.backend);
  key("backend_reason", self.backend_reason);
  key("stages", stages);
  key("batch", signature.batch);
  key("inputs", signature.inputs);
  key("outputs", signature.outputs);
  key("recipe", self.recipe);
  key("verdict", self.verdict);
  key("batched", NamesOnly{&signature.input_batch_axes});  // An input's batch axis is always 0.
  key("batch_axes", signature.output_batch_axes);
  key("may_split", self.may_split);
  key("splits_frames", self.splits_frames);
  key("half_nodes", precision.half_nodes);
  key("float_nodes", precision.float_nodes);
  key("quantization", precision.quantization);
  key("workspace", workspace);
  key("caches", NamesOnly{&caches});
  key("external_data", self.external_data);
  key("examples", self.recording.examples);
  key("hailo", precompiled, kOptional);
  if (precompiled) key("probes", self.recording.probes);
  key("build_hash", self.build_hash);
  key("lowered_hash", self.lowered_hash, kOptional);
  key("size", self.size, kOptional);  // Format 3, both.
  key("other_sizes", self.other_sizes, kOptional);
}

// Defined here, where every Keys above is visible.
template <typename Struct>
void VisitKeys(Struct& self, const auto& key) {
  Keys(self, key);
}

}  // namespace json_keys

namespace {

void RequireSound(const Manifest& one, const Manifest& first) {
  const Signature& signature = one.pipeline.signature;
  const BatchProfile& batch = signature.batch;
  if (batch.min < 1 || batch.opt < batch.min || batch.max < batch.opt || one.pipeline.stages.empty())
    ThrowInvalid(
        "its manifest is damaged: it has no stages, or its batch sizes are out of order; build the engine "
        "again");
  if (first.other_sizes.empty()) return;
  const bool has_size = one.size && std::min(one.size->height, one.size->width) > 0;
  if (!has_size || (&one != &first && !one.other_sizes.empty()) || batch != first.pipeline.signature.batch ||
      signature.inputs.size() != first.pipeline.signature.inputs.size() ||
      one.recipe.empty() != first.recipe.empty() || one.pipeline.precompiled || one.splits_frames)
    ThrowInvalid("its manifest is damaged: its sizes do not go together; build the engine again");
}

std::vector<SizeInfo> DescribeSizes(const Manifest& manifest) {
  std::vector<SizeInfo> sizes;
  if (manifest.other_sizes.empty()) return sizes;
  for (const Manifest* one : EachSizeOf(manifest)) {
    const Signature& signature = one->pipeline.signature;
    sizes.push_back({one->size.value(), one->backend, signature.inputs, signature.outputs});
  }
  return sizes;
}

}  // namespace

EngineInfo InfoOf(const Manifest& manifest) {
  const PipelineSpec& spec = manifest.pipeline;
  const Recipe recipe = manifest.recipe.empty() ? Recipe() : ParseRecipe(manifest.recipe, "its recipe");
  return {.format = manifest.format,
          .version = manifest.version,
          .model = manifest.model,
          .model_hash = spec.model_hash,
          .precision = spec.precision.name,
          .backend = manifest.backend,
          .backend_reason = manifest.backend_reason,
          .stages = spec.stages,
          .batch = spec.signature.batch,
          .inputs = spec.signature.inputs,
          .outputs = spec.signature.outputs,
          .task = manifest.recipe.empty() ? std::nullopt : std::optional(recipe.task),
          .labels = recipe.labels,
          .recipe = manifest.recipe,
          .verdict = JointVerdict(manifest),
          .sizes = DescribeSizes(manifest)};
}

std::string FormatManifest(const Manifest& manifest) {
  return json_keys::Write(manifest).dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) +
         '\n';
}

Manifest ParseManifest(std::string_view text) {
  Manifest manifest;
  try {
    const nlohmann::json json = ParseJson<nlohmann::json>(text);
    if (const int format = json.at("format"); format > kEngineFormat) {
      ThrowUnsupported("it has format {}, from Assay {}, and this Assay reads up to format {}: upgrade Assay",
                       format, json.value("version", "?"), kEngineFormat);
    }
    json_keys::Read(json, manifest);
  } catch (const nlohmann::json::exception& error) {
    ThrowInvalid("its manifest is damaged: {}; build the engine again", JsonCause(error));
  }
  for (const Manifest* one : EachSizeOf(manifest)) RequireSound(*one, manifest);
  return manifest;
}

}  // namespace assay
