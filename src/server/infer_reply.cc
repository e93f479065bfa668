#include "server/infer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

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

template <typename T>
void AppendNumbers(const Tensor& tensor, std::string& text) {
  std::array<char, 32> digits{};
  for (const T value : tensor.values<T>()) {
    const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
    text.append(std::isfinite(value) ? std::string_view(digits.data(), end) : "null").push_back(',');
  }
}

}  // namespace

Reply InferReply(const std::string& model, const InferRequest& request, const NamedTensors& outputs) {
  return Assemble(model, request, [&](const WantedOutput& wanted) {
    const Tensor& tensor = outputs.at(wanted.name);
    return Output{DatatypeOf(tensor.type()), tensor.shape(), BytesOf(tensor),
                  wanted.is_binary ? "" : FormatElements(tensor)};
  });
}

Reply InferReply(const std::string& model, const InferRequest& request,
                 const std::vector<std::string>& results) {
  std::string bytes;
  for (const std::string& result : results) {
    const auto length = static_cast<uint32_t>(result.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(result);
  }
  return Assemble(model, request, [&](const WantedOutput& /*wanted*/) {
    return Output{"BYTES", {std::ssize(results)}, bytes, Json(results).dump()};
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
