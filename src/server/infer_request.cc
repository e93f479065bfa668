#include "server/infer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <mutex>

#include "base/element_type.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/onnx.h"

namespace assay::server {
namespace {

using Json = nlohmann::json;

constexpr auto kDatatypes =
    std::to_array<std::pair<std::string_view, DataType>>({{"BOOL", DataType::kBool},
                                                          {"UINT8", DataType::kUint8},
                                                          {"UINT16", DataType::kUint16},
                                                          {"UINT32", DataType::kUint32},
                                                          {"UINT64", DataType::kUint64},
                                                          {"INT8", DataType::kInt8},
                                                          {"INT16", DataType::kInt16},
                                                          {"INT32", DataType::kInt32},
                                                          {"INT64", DataType::kInt64},
                                                          {"FP16", DataType::kFloat16},
                                                          {"FP32", DataType::kFloat32},
                                                          {"FP64", DataType::kFloat64}});

using Test = bool (Json::*)() const;

// Null if it is left out.
const Json* Find(const Json& object, const char* key, Test test, std::string_view wanted) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return nullptr;
  if (!((*found).*test)()) ThrowInvalid("'{}' must be {}", std::string_view(key), wanted);
  return &*found;
}

const Json& Require(const Json& object, const char* key, Test test, std::string_view wanted) {
  const Json* found = Find(object, key, test, wanted);
  if (found == nullptr) ThrowInvalid("'{}' is missing: it must be {}", std::string_view(key), wanted);
  return *found;
}

const Json* Parameter(const Json& object, const char* key, Test test, std::string_view wanted) {
  const Json* parameters = Find(object, "parameters", &Json::is_object, "an object");
  return parameters == nullptr ? nullptr : Find(*parameters, key, test, wanted);
}

Shape ShapeOf(const Json& input) {
  constexpr std::string_view kWanted = "a list of whole numbers, none negative";
  Shape shape;
  for (const Json& length : Require(input, "shape", &Json::is_array, kWanted)) {
    if (!length.is_number_unsigned() || length.get<uint64_t>() > INT32_MAX)
      ThrowInvalid("'shape' must be {}", kWanted);
    shape.push_back(length);
  }
  return shape;
}

std::string_view TakeBytes(std::string_view& rest, uint64_t count) {
  if (count > rest.size())
    ThrowInvalid("it needs {} more bytes, but the body has {} left: correct its binary_data_size", count,
                 rest.size());
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

Tensor FromNumbers(DataType type, const Shape& shape, const JsonData& data) {
  if (!data.strings.empty()) ThrowInvalid("'data' must hold numbers, not text");
  if (std::ssize(data.numbers) != ElementCount(shape) || (data.nesting.size() > 1 && data.nesting != shape))
    ThrowInvalid("'data' is {}, which does not fit the shape {}: correct one of them", ToString(data.nesting),
                 ToString(shape));
  const Tensor given = Tensor::Borrow(DataType::kFloat64, shape, const_cast<double*>(data.numbers.data()));
  Tensor tensor = type == DataType::kFloat64 ? given.Clone() : given.As(type);
  if (IsFloat(type)) return tensor;
  if (!data.is_exact) ThrowInvalid("whole numbers from 2^53 on must be sent as binary data");
  if (!std::ranges::equal(tensor.As(DataType::kFloat64).values<double>(), data.numbers))
    ThrowInvalid("'data' has a number that {} cannot hold: correct it, or send another datatype",
                 DatatypeOf(type));
  return tensor;
}

// In binary, each is a length of four bytes and its content. JSON has them in Base64.
std::vector<std::string> FilesOf(const Shape& shape, const JsonData* data, std::string_view bytes) {
  constexpr size_t kMost = 1 << 16;
  std::vector<std::string> files;
  for (size_t i = 0; data != nullptr && i < data->strings.size(); ++i)
    files.push_back(FromBase64(data->strings[i]));
  while (!bytes.empty() && files.size() < kMost) {
    uint32_t length = 0;
    std::memcpy(&length, TakeBytes(bytes, sizeof(length)).data(), sizeof(length));
    files.emplace_back(TakeBytes(bytes, length));
  }
  if (files.empty() || !bytes.empty() || std::ssize(files) != ElementCount(shape))
    ThrowInvalid("it holds {}, which does not fit the shape {}: give their count as the shape",
                 Counted(std::ssize(files), "picture"), ToString(shape));
  return files;
}

void AddInput(const std::string& name, const Json& input, const InferJson& json, std::string_view& rest,
              InferRequest& request) {
  const Shape shape = ShapeOf(input);
  const std::string datatype = Require(input, "datatype", &Json::is_string, "a name such as FP32");
  const Json* size = Parameter(input, "binary_data_size", &Json::is_number_unsigned, "a count of bytes");
  const Json* listed = Find(input, "data", &Json::is_binary, "a list");
  if ((size == nullptr) == (listed == nullptr))
    ThrowInvalid("it must have either 'data' or 'binary_data_size'");
  const JsonData* data = listed == nullptr ? nullptr : &json.data.at(listed->get_binary().subtype());
  const std::string_view bytes = size == nullptr ? "" : TakeBytes(rest, *size);
  if (datatype == "BYTES") {
    request.pictures = FilesOf(shape, data, bytes);
    return;
  }
  const auto* known = std::ranges::find(kDatatypes, datatype, [](const auto& pair) { return pair.first; });
  if (known == kDatatypes.end()) ThrowInvalid("there is no datatype '{}': use one such as FP32", datatype);
  if (request.inputs.contains(name)) ThrowInvalid("it is given twice: send it once");
  if (known->second == DataType::kBool && std::ranges::any_of(bytes, [](uint8_t byte) { return byte > 1; }))
    ThrowInvalid("a BOOL's byte must be 0 or 1");
  request.inputs[name] = data != nullptr
                             ? FromNumbers(known->second, shape, *data)
                             : Tensor::FromBytes(known->second, shape, std::as_bytes(std::span(bytes)));
}

std::vector<WantedOutput> WantedOutputs(const Json& document, const std::vector<std::string>& known) {
  const Json* all_binary = Parameter(document, "binary_data_output", &Json::is_boolean, "true or false");
  const bool is_binary = all_binary != nullptr && all_binary->get<bool>();
  const Json* listed = Find(document, "outputs", &Json::is_array, "a list");
  std::vector<WantedOutput> wanted;
  if (listed == nullptr || listed->empty()) {
    for (const std::string& name : known) wanted.push_back({name, is_binary});
    return wanted;
  }
  for (const Json& output : *listed) {
    const std::string name = Require(output, "name", &Json::is_string, "an output's name");
    if (std::ranges::count(known, name) == 0)
      ThrowInvalid("there is no output '{}', only {}: ask for one of those", name, QuotedList(known));
    if (std::ranges::count(wanted, name, &WantedOutput::name) > 0)
      ThrowInvalid("output '{}' is asked for twice: list it once", name);
    const Json* classes = Parameter(output, "classification", &Json::is_number_unsigned, "a count");
    const Json* own = Parameter(output, "binary_data", &Json::is_boolean, "true or false");
    wanted.push_back({name, own == nullptr ? is_binary : own->get<bool>(),
                      classes == nullptr
                          ? 0
                          : static_cast<int64_t>(std::min<uint64_t>(classes->get<uint64_t>(), INT32_MAX))});
  }
  return wanted;
}

}  // namespace

InferRequest ParseInferRequest(const Request& request, const EngineInfo& engine) {
  std::string_view rest = request.body;
  size_t length = rest.size();
  if (const std::string& text = request.json_length; !text.empty()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
    if (error != std::errc() || *end != '\0' || length > rest.size())
      ThrowInvalid("{} is '{}', but the body has {} bytes: give the length of its JSON part",
                   std::string_view(kJsonLengthHeader), text, rest.size());
  }
  // A number takes four times the room of its text, so large requests are read one at a time.
  static std::mutex large_parse;
  constexpr size_t kLargeJson = 8 << 20;
  const auto turn = length > kLargeJson ? std::unique_lock(large_parse) : std::unique_lock<std::mutex>();
  const InferJson json = ParseInferJson(TakeBytes(rest, length));
  InferRequest parsed;
  if (const Json* id = Find(json.document, "id", &Json::is_string, "text")) parsed.id = *id;
  const Json& inputs = Require(json.document, "inputs", &Json::is_array, "a list of tensors");
  for (const Json& input : inputs) {
    const std::string name = Require(input, "name", &Json::is_string, "an input's name");
    WithContext(Format("input '{}'", name), [&] { AddInput(name, input, json, rest, parsed); });
  }
  if (!rest.empty())
    ThrowInvalid("the body has {} bytes that no input accounts for: correct each binary_data_size",
                 rest.size());
  if (!parsed.pictures.empty() && inputs.size() > 1)
    ThrowInvalid("pictures, as BYTES, must be the only input");
  for (const char* key : {"top", "confidence", "iou", "overlay", "tensors"}) {
    if (const Json* value = Parameter(json.document, key, &Json::is_primitive, "a number"))
      parsed.settings[key] = value->is_string() ? value->get<std::string>() : value->dump();
  }
  parsed.outputs =
      WantedOutputs(json.document, parsed.pictures.empty() ? NamesOf(engine.outputs)
                                                           : std::vector<std::string>{kResultOutput});
  if (!parsed.pictures.empty() && parsed.outputs[0].classes > 0)
    ThrowInvalid(
        "'classification' is for tensors: with pictures, the parameter 'top' gives the best classes");
  return parsed;
}

std::string_view DatatypeOf(DataType type) {
  const auto* known = std::ranges::find(kDatatypes, type, [](const auto& pair) { return pair.second; });
  return known == kDatatypes.end() ? "BYTES" : known->first;
}

}  // namespace assay::server
