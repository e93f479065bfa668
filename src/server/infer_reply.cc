#include "server/infer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/element_type.h"
#include "base/error.h"
#include "base/text.h"

namespace assay::server {

namespace {

using Json = nlohmann::json;

struct Output {
  std::string_view datatype;
  Shape shape;
  std::string_view bytes;
  std::string elements;
};

Reply Assemble(const std::string& model, const InferRequest& request,
               const std::function<Output(const WantedOutput&)>& describe) {
  Reply reply = {.body = Format(R"({{"model_name":{},"model_version":"1",)", Quoted(model))};
  if (request.id) reply.body += Format(R"("id":{},)", Quoted(*request.id));
  std::vector<std::string> entries;
  std::vector<std::string_view> binary;
  for (const WantedOutput& wanted : request.outputs) {
    const Output output = describe(wanted);
    if (wanted.is_binary) binary.push_back(output.bytes);
    entries.push_back(Format(R"({{"name":{},"datatype":"{}","shape":{},{}}})", Quoted(wanted.name),
                             output.datatype, Json(output.shape).dump(),
                             wanted.is_binary
                                 ? Format(R"("parameters":{{"binary_data_size":{}}})", output.bytes.size())
                                 : R"("data":)" + output.elements));
  }
  reply.body += R"("outputs":[)" + Join(entries, ",") + "]}";
  if (binary.empty()) return reply;
  reply.type = "application/octet-stream";
  reply.headers[kJsonLengthHeader] = std::to_string(reply.body.size());
  for (const std::string_view bytes : binary) reply.body += bytes;
  return reply;
}

// The output refers to `bytes`.
Output TextOutput(const std::vector<std::string>& texts, Shape shape, std::string& bytes) {
  for (const std::string& text : texts) {
    const auto length = static_cast<uint32_t>(text.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(text);
  }
  return {"BYTES", std::move(shape), bytes, Json(texts).dump(-1, ' ', false, Json::error_handler_t::replace)};
}

// As Triton has them: "VALUE:INDEX:LABEL", for each sample along the first axis. Its image client needs a
// label, so a class without one gets its index.
Output BestClasses(const Tensor& tensor, int64_t wanted, const std::vector<std::string>& labels,
                   std::string& bytes) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  const int64_t samples = tensor.shape().size() > 1 ? tensor.shape()[0] : 1;
  const int64_t classes = samples == 0 ? 0 : tensor.size() / samples;
  const int64_t count = std::min(wanted, classes);
  std::vector<std::string> texts;
  std::vector<int64_t> order(classes);
  for (int64_t sample = 0; sample < samples; ++sample) {
    const std::span<const float> scores = floats.values<float>().subspan(sample * classes, classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, {}, [&](int64_t i) {
      return std::pair(std::isnan(scores[i]) ? HUGE_VALF : -scores[i], i);
    });
    for (const int64_t i : std::span(order).first(count))
      texts.push_back(
          Format("{:f}:{}:{}", scores[i], i, std::ssize(labels) == classes ? labels[i] : std::to_string(i)));
  }
  return TextOutput(texts, tensor.shape().size() > 1 ? Shape{samples, count} : Shape{count}, bytes);
}

template <typename T>
void AppendNumbers(const Tensor& tensor, std::string& text) {
  std::array<char, 32> digits{};
  for (const T value : tensor.values<T>()) {
    const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
    text.append(std::isfinite(value) ? std::string_view(digits.data(), end) : "null").push_back(',');
  }
}

}  // namespace

Reply InferReply(const std::string& model, const InferRequest& request, const NamedTensors& outputs,
                 const EngineInfo& engine) {
  std::deque<std::string> storage;
  return Assemble(model, request, [&](const WantedOutput& wanted) {
    const Tensor& tensor = outputs.at(wanted.name);
    if (wanted.classes > 0) return BestClasses(tensor, wanted.classes, engine.labels, storage.emplace_back());
    return Output{DatatypeOf(tensor.type()), tensor.shape(), BytesOf(tensor),
                  wanted.is_binary ? "" : FormatElements(tensor)};
  });
}

Reply InferReply(const std::string& model, const InferRequest& request,
                 const std::vector<std::string>& results) {
  std::string bytes;
  return Assemble(model, request, [&](const WantedOutput& /*wanted*/) {
    return TextOutput(results, {std::ssize(results)}, bytes);
  });
}

std::string FormatElements(const Tensor& tensor) {
  std::string text = "[";
  if (tensor.type() == DataType::kBool) {
    for (const bool value : tensor.values<bool>()) text += value ? "true," : "false,";
  } else if (tensor.type() == DataType::kFloat64) {
    AppendNumbers<double>(tensor, text);
  } else if (IsFloat(tensor.type())) {
    AppendNumbers<float>(tensor.As(DataType::kFloat32), text);
  } else if (tensor.type() == DataType::kUint64) {
    AppendNumbers<uint64_t>(tensor, text);
  } else {
    AppendNumbers<int64_t>(tensor.As(DataType::kInt64), text);
  }
  if (text.ends_with(',')) text.pop_back();
  return text += ']';
}

}  // namespace assay::server
