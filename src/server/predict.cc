#include "server/predict.h"

#include "base/error.h"
#include "base/file_kind.h"
#include "base/text.h"
#include "graph/onnx.h"
#include "media/codecs.h"
#include "server/infer.h"

namespace assay::server {
namespace {

template <typename Number>
Number Parse(const std::string& key, const std::string& text, Number least, Number most) {
  const std::optional<Number> value = ToNumber<Number>(text);
  if (!value || !(*value >= least && *value <= most))
    ThrowInvalid("'{}' must be a number from {} to {}, not '{}'", key, least, most, text);
  return *value;
}

std::string Describe(const std::string& name, bool has_overlay, bool has_tensors, PictureView picture,
                     const Result& result) {
  std::vector<std::string> members = {R"("input":)" + Quoted(name)};
  if (const std::string json = FormatJson(result); json != "{}")
    members.push_back(json.substr(1, json.size() - 2));
  if (TraitsOf(result.task).has_mask)
    members.push_back(R"("mask":"data:image/png;base64,)" + ToBase64(EncodeMask(result.mask)) + '"');
  if (TraitsOf(result.task).has_depth)
    members.push_back(R"("depth":"data:application/x-npy;base64,)" + ToBase64(EncodeDepth(result.depth)) +
                      '"');
  if (has_tensors && !result.tensors.empty()) {
    std::vector<std::string> tensors;
    for (const auto& [output, tensor] : result.tensors)
      tensors.push_back(Quoted(output) + ':' + FormatElements(tensor));
    members.push_back(R"("tensors":{)" + Join(tensors, ",") + '}');
  }
  if (has_overlay)
    members.push_back(R"("overlay":"data:image/jpeg;base64,)" +
                      ToBase64(EncodeJpeg(DrawResult(picture, result))) + '"');
  return '{' + Join(members, ",") + '}';
}

}  // namespace

PictureTask TaskFor(std::string_view file, const Request& request, const EngineInfo& engine) {
  if (!engine.task || TraitsOf(*engine.task).has_state) {
    ThrowInvalid("the model {}, so it takes only tensors: send them to .../infer",
                 std::string_view(engine.task ? "is a policy" : "has no recipe"));
  }
  PictureTask task = {file};
  std::string name = request.file_name;
  bool has_overlay = false;
  bool has_tensors = true;
  for (const auto& [key, text] : request.query) {
    if (key == "top") {
      task.options.top = text == "all" ? kAllClasses : Parse(key, text, 1, INT32_MAX);
    } else if (key == "confidence" || key == "iou") {
      (key == "iou" ? task.options.iou : task.options.confidence) = Parse(key, text, 0.0F, 1.0F);
    } else if (key == "overlay" || key == "tensors") {
      (key == "overlay" ? has_overlay : has_tensors) = text != "0" && text != "false";
    } else if (key == "name") {
      name = text;
    } else {
      ThrowInvalid("there is no parameter '{}', only top, confidence, iou, overlay, tensors and name", key);
    }
  }
  task.name = name;
  task.describe = std::bind_front(Describe, name, has_overlay, has_tensors);
  return task;
}

PictureTask TaskForBody(const Request& request, const EngineInfo& engine) {
  const std::string_view file = request.body;
  PictureTask task = TaskFor(file, request, engine);
  if (file.empty() || KindOfBytes(file) == FileKind::kText)
    ThrowInvalid("the body is {}: send a picture's file, as with `curl --data-binary @cat.jpg`",
                 std::string_view(file.empty() ? "empty" : "text"));
  return task;
}

}  // namespace assay::server
