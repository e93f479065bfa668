#include "engine/manifest.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "tasks/recipe.h"

namespace assay {

using OrderedJson = nlohmann::ordered_json;

// The library finds these four by their names.
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
void to_json(OrderedJson& json, DataType type) { json = NameOf(type); }

void from_json(const OrderedJson& json, DataType& type) {
  for (int code = 0; code <= static_cast<int>(DataType::kUint64); ++code) {
    type = static_cast<DataType>(code);
    if (NameOf(type) == json.get<std::string>()) return;
  }
  ThrowInvalid("it names the unknown type {}; build the engine again", json.dump());
}

void to_json(OrderedJson& json, CheckStatus status) { json = NameOf(status); }

void from_json(const OrderedJson& json, CheckStatus& status) {
  for (const CheckStatus known :
       {CheckStatus::kPass, CheckStatus::kWarn, CheckStatus::kFail, CheckStatus::kSkipped}) {
    status = known;
    if (NameOf(status) == json.get<std::string>()) return;
  }
  ThrowInvalid("it names the unknown status {}; build the engine again", json.dump());
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorInfo, name, type, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BatchProfile, min, opt, max)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StageInfo, backend, inputs, outputs, nodes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Quantization, ranges, layers, tensors, is_narrow)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StreamInfo, tensor, stream, node, is_channels_first, range)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Precompiled, architecture, inputs, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, check, description, example, fills, output, places, right, limit,
                                   wrong, mistake)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Check, name, status, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, target, version, checks, allowed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineInfo, format, version, model, model_hash, precision, backend,
                                   backend_reason, stages, batch, inputs, outputs, recipe, verdict)

namespace {

std::vector<TensorInfo> Describe(const NamedTensors& tensors) {
  std::vector<TensorInfo> infos;
  for (const auto& [name, tensor] : tensors) infos.push_back({name, tensor.type(), tensor.shape()});
  return infos;
}

NamedTensors WithoutData(const std::vector<TensorInfo>& infos) {
  NamedTensors tensors;
  for (const TensorInfo& info : infos) tensors[info.name] = Tensor(info.type, info.shape, nullptr);
  return tensors;
}

}  // namespace

int OldestFormatFor(const Manifest& manifest) {
  // A reader of format 1 would derive unsigned scales from a symmetric engine's ranges.
  return manifest.quantization.is_symmetric || manifest.info.backend.starts_with("onnxruntime-") ? 2 : 1;
}

std::string FormatManifest(const Manifest& manifest) {
  OrderedJson json = manifest.info;
  for (const auto& [input, model, engine] : manifest.info.verdict.sensitivity)
    json["verdict"]["sensitivity"].push_back({{"input", input}, {"model", model}, {"engine", engine}});
  json["batched"] = manifest.batched;
  json["batch_axes"] = manifest.batch_axes;
  json["may_split"] = manifest.may_split;
  json["splits_frames"] = manifest.splits_frames;
  json["half_nodes"] = manifest.half_nodes;
  json["float_nodes"] = manifest.float_nodes;
  json["quantization"] = manifest.quantization;
  if (manifest.quantization.is_symmetric) json["quantization"]["is_symmetric"] = true;
  json["workspace"] = manifest.workspace;
  json["caches"] = OrderedJson::array();
  for (const auto& [key, bytes] : manifest.caches) json["caches"].push_back(key);
  json["external_data"] = manifest.external_data;
  json["examples"] = OrderedJson::array();
  for (const Example& example : manifest.examples) {
    json["examples"].push_back({{"inputs", Describe(example.inputs)},
                                {"outputs", Describe(example.outputs)},
                                {"limits", example.limits},
                                {"result_limit", example.result_limit}});
  }
  if (manifest.precompiled) {
    json["hailo"] = *manifest.precompiled;
    json["probes"] = manifest.probes;
  }
  json["build_hash"] = manifest.build_hash;
  return json.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

Manifest ParseManifest(std::string_view text) {
  Manifest manifest;
  try {
    // Parsed in order, each key would be compared with all those before it.
    const OrderedJson json(ParseJson<nlohmann::json>(text));
    if (const int format = json.at("format"); format > kEngineFormat) {
      ThrowUnsupported("it has format {}, from Assay {}, and this Assay reads up to format {}: upgrade Assay",
                       format, json.value("version", "?"), kEngineFormat);
    }
    json.get_to(manifest.info);
    for (const OrderedJson& one : json.at("verdict").value("sensitivity", OrderedJson::array())) {
      // JSON has no infinity, and gets null for it.
      const double engine = one.at("engine").is_null() ? HUGE_VAL : one.at("engine").get<double>();
      manifest.info.verdict.sensitivity.push_back({one.at("input"), one.at("model"), engine});
    }
    json.at("batched").get_to(manifest.batched);
    json.at("batch_axes").get_to(manifest.batch_axes);
    json.at("may_split").get_to(manifest.may_split);
    json.at("splits_frames").get_to(manifest.splits_frames);
    json.at("half_nodes").get_to(manifest.half_nodes);
    json.at("float_nodes").get_to(manifest.float_nodes);
    json.at("quantization").get_to(manifest.quantization);
    manifest.quantization.is_symmetric = json.at("quantization").value("is_symmetric", false);
    json.at("workspace").get_to(manifest.workspace);
    for (const std::string key : json.at("caches")) manifest.caches[key];
    json.at("external_data").get_to(manifest.external_data);
    for (const OrderedJson& example : json.at("examples")) {
      manifest.examples.push_back({WithoutData(example.at("inputs")), WithoutData(example.at("outputs")),
                                   example.at("limits"), example.at("result_limit")});
    }
    if (json.contains("hailo")) {
      manifest.precompiled = std::make_shared<const Precompiled>(json.at("hailo").get<Precompiled>());
      json.at("probes").get_to(manifest.probes);
    }
    json.at("build_hash").get_to(manifest.build_hash);
  } catch (const OrderedJson::exception& error) {
    ThrowInvalid("its manifest is damaged: {}; build the engine again", JsonCause(error));
  }
  EngineInfo& info = manifest.info;
  if (info.batch.min < 1 || info.batch.opt < info.batch.min || info.batch.max < info.batch.opt ||
      info.stages.empty()) {
    ThrowInvalid(
        "its manifest is damaged: it has no stages, or its batch sizes are out of order; build the engine "
        "again");
  }
  if (!info.recipe.empty()) {
    const Recipe recipe = ParseRecipe(info.recipe, "its recipe");
    info.task = recipe.task;
    info.labels = recipe.labels;
  }
  return manifest;
}

}  // namespace assay
