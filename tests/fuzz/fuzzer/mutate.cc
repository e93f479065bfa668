#include "fuzz/fuzzer/mutate.h"

#include <onnx/onnx_pb.h>

#include <nlohmann/json.hpp>

namespace assay {
namespace {

using Field = google::protobuf::FieldDescriptor;
using Message = google::protobuf::Message;
using Json = nlohmann::json;

template <typename Items>
auto& AnyOf(Items& items, std::mt19937& random) {
  return items[random() % items.size()];
}

int64_t OtherNumber(int64_t number, std::mt19937& random) {
  constexpr auto kEdges = std::to_array<int64_t>(
      {0, -1, -2, 255, 1 << 15, 1 << 16, INT32_MAX, INT32_MIN, int64_t{1} << 32, INT64_MAX, INT64_MIN});
  if (random() % 3 == 0) return AnyOf(kEdges, random);
  return random() % 2 == 0 ? static_cast<int64_t>(random() % 9)
                           : (number / 2 * 2) ^ static_cast<int64_t>(random() % 4);
}

// One value of a message: a field, or an element of a repeated one.
struct Place {
  Message* message;
  const Field* field;
  int index;

  std::string Text() const {
    const auto& access = *message->GetReflection();
    return field->is_repeated() ? access.GetRepeatedString(*message, field, index)
                                : access.GetString(*message, field);
  }
};

void ListPlaces(Message& message, std::vector<Place>& places) {
  const auto& access = *message.GetReflection();
  std::vector<const Field*> fields;
  access.ListFields(message, &fields);
  for (const Field* field : fields) {
    for (int i = 0; i < (field->is_repeated() ? access.FieldSize(message, field) : 1); ++i) {
      places.push_back({&message, field, i});
      if (field->cpp_type() != Field::CPPTYPE_MESSAGE) continue;
      ListPlaces(field->is_repeated() ? *access.MutableRepeatedMessage(&message, field, i)
                                      : *access.MutableMessage(&message, field),
                 places);
    }
  }
}

// Another of the same field, or for an operand any name at all.
std::string OtherText(const Place& place, const std::vector<Place>& places, std::mt19937& random) {
  for (int tries = 0; tries < 20; ++tries) {
    const Place& other = AnyOf(places, random);
    const bool is_alike = other.field == place.field || (place.field->is_repeated() && tries > 10);
    if (is_alike && other.field->cpp_type() == Field::CPPTYPE_STRING) return other.Text();
  }
  return "";
}

void Change(const Place& place, const std::vector<Place>& places, std::mt19937& random) {
  const auto [message, field, index] = place;
  const auto& access = *message->GetReflection();
  const bool is_list = field->is_repeated();
  const bool adds = is_list && random() % 4 == 0;
  if (random() % 8 == 0) {
    if (is_list) access.SwapElements(message, field, index, access.FieldSize(*message, field) - 1);
    is_list ? access.RemoveLast(message, field) : access.ClearField(message, field);
  } else if (field->cpp_type() == Field::CPPTYPE_INT64) {
    const int64_t number = OtherNumber(
        is_list ? access.GetRepeatedInt64(*message, field, index) : access.GetInt64(*message, field), random);
    if (adds) return access.AddInt64(message, field, number);
    is_list ? access.SetRepeatedInt64(message, field, index, number)
            : access.SetInt64(message, field, number);
  } else if (field->cpp_type() == Field::CPPTYPE_INT32 && !is_list) {
    access.SetInt32(message, field, static_cast<int>(random() % 24));
  } else if (field->cpp_type() == Field::CPPTYPE_FLOAT) {
    constexpr std::array kEdges = {0.0F, -1.0F, 0.3F, 3.0F, 1e-30F, 1e30F, INFINITY, NAN};
    is_list ? access.SetRepeatedFloat(message, field, index, AnyOf(kEdges, random))
            : access.SetFloat(message, field, AnyOf(kEdges, random));
  } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
    const std::string text = OtherText(place, places, random);
    if (adds) return access.AddString(message, field, text);
    is_list ? access.SetRepeatedString(message, field, index, text) : access.SetString(message, field, text);
  } else if (field->cpp_type() == Field::CPPTYPE_MESSAGE && is_list) {
    const Message& model = access.GetRepeatedMessage(*message, field, index);
    access.AddMessage(message, field)->CopyFrom(model);
  }
}

void ListValues(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& item : json) ListValues(item, values);
}

}  // namespace

bool MutateOnnx(std::string& bytes, std::mt19937& random) {
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes) || !model.has_graph()) return false;
  std::vector<Place> places;
  ListPlaces(model, places);
  Change(AnyOf(places, random), places, random);
  bytes = model.SerializeAsString();
  return true;
}

bool MutateJson(std::string& bytes, std::mt19937& random) {
  Json json = Json::parse(bytes, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return false;
  std::vector<Json*> values;
  ListValues(json, values);
  Json& value = *AnyOf(values, random);
  const Json other = *AnyOf(values, random);
  if (value.is_number() && random() % 4 != 0) {
    value = OtherNumber(value.is_number_float() ? 0 : value.get<int64_t>(), random);
  } else if (value.is_boolean()) {
    value = !value.get<bool>();
  } else if (value.is_structured() && !value.empty() && random() % 2 == 0) {
    value.erase(std::next(value.begin(), static_cast<int>(random() % value.size())));
  } else if (value.is_array()) {
    value.push_back(value.empty() ? other : Json(AnyOf(value, random)));
  } else {
    value = other;
  }
  bytes = json.dump();
  return true;
}

}  // namespace assay
