#include "server/describe.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "server/infer.h"

namespace assay::server {
namespace {

using OrderedJson = nlohmann::ordered_json;

// Returns the one input that takes pictures, as [batch, channels, height, width] or with the channels last.
const Shape* PictureShapeOf(const EngineInfo& engine) {
  return engine.task && engine.inputs.size() == 1 && engine.inputs[0].shape.size() == 4
             ? &engine.inputs[0].shape
             : nullptr;
}

bool HasChannelsFirst(const Shape& picture) { return picture[1] == 1 || picture[1] == 3; }

// image_client.py takes a classifier only if the configuration keeps its batch axis apart.
bool IsPictureClassifier(const EngineInfo& engine) {
  const Shape* picture = PictureShapeOf(engine);
  if (picture == nullptr || engine.outputs.size() != 1) return false;
  const Shape& scores = engine.outputs[0].shape;
  return scores.size() > 1 && scores[0] == (*picture)[0] &&
         std::count_if(scores.begin() + 1, scores.end(), [](int64_t length) { return length != 1; }) == 1;
}

// Ultralytics' client reads a Python dict from it, whose values are those of an exported model's metadata. A
// JSON string is a Python string too. The sizes and the labels are the engine's, which may differ from the
// model's.
std::string UltralyticsMetadataOf(const EngineInfo& engine, const Shape& picture,
                                  const std::map<std::string, std::string>& model_metadata) {
  const auto literal = [](const OrderedJson& json) {
    return json.dump(-1, ' ', /*ensure_ascii=*/false, OrderedJson::error_handler_t::replace);
  };
  OrderedJson entries = OrderedJson::object();
  for (const char* key : {"task", "stride", "channels", "kpt_shape", "kpt_names", "end2end"}) {
    if (model_metadata.contains(key)) entries[key] = model_metadata.at(key);
  }
  const bool suppresses =
      model_metadata.contains("args") && model_metadata.at("args").find("'nms': True") != std::string::npos;
  entries["args"] = suppresses ? "{'nms': True, 'dynamic': False}" : "{'dynamic': False}";
  const size_t height = HasChannelsFirst(picture) ? 2 : 1;
  entries["imgsz"] = Format("[{}, {}]", picture[height], picture[height + 1]);
  entries["batch"] = std::to_string(engine.batch.opt);
  std::vector<std::string> names;
  for (const std::string& label : engine.labels)
    names.push_back(Format("{}: {}", names.size(), literal(label)));
  if (!names.empty()) entries["names"] = '{' + Join(names, ", ") + '}';
  return literal(entries);
}

}  // namespace

OrderedJson MetadataOf(const std::string& name, const EngineInfo& engine) {
  const auto list = [&](const std::vector<TensorInfo>& tensors) {
    OrderedJson entries = OrderedJson::array();
    for (const TensorInfo& tensor : tensors)
      entries.push_back(
          {{"name", tensor.name}, {"datatype", DatatypeOf(tensor.type)}, {"shape", tensor.shape}});
    return entries;
  };
  return {{"name", name},
          {"versions", {"1"}},
          {"platform", "assay"},
          {"inputs", list(engine.inputs)},
          {"outputs", list(engine.outputs)}};
}

OrderedJson ConfigurationOf(const std::string& name, const EngineInfo& engine,
                            const std::map<std::string, std::string>& model_metadata) {
  const bool is_batched = IsPictureClassifier(engine);
  const auto list = [&](const std::vector<TensorInfo>& tensors) {
    OrderedJson entries = OrderedJson::array();
    for (const TensorInfo& tensor : tensors) {
      entries.push_back({{"name", tensor.name},
                         {"data_type", Format("TYPE_{}", DatatypeOf(tensor.type))},
                         {"dims", Shape(tensor.shape.begin() + (is_batched ? 1 : 0), tensor.shape.end())}});
    }
    return entries;
  };
  OrderedJson configuration = {{"name", name},
                               {"platform", "assay"},
                               {"max_batch_size", is_batched ? engine.batch.max : 0},
                               {"input", list(engine.inputs)},
                               {"output", list(engine.outputs)}};
  if (const Shape* picture = PictureShapeOf(engine)) {
    if (is_batched)
      configuration["input"][0]["format"] = HasChannelsFirst(*picture) ? "FORMAT_NCHW" : "FORMAT_NHWC";
    configuration["parameters"]["metadata"]["string_value"] =
        UltralyticsMetadataOf(engine, *picture, model_metadata);
  }
  return configuration;
}

}  // namespace assay::server
