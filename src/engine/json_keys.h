// Writing and reading structs as JSON from one list of keys for each, so that the two cannot disagree.
//
// The file that includes this defines VisitKeys, which calls key("name", field) for each field.
#pragma once

#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "assay/tensor.h"
#include "assay/verdict.h"
#include "base/error.h"
#include "base/json.h"

namespace assay::json_keys {

// For a key that older files lack. It is left out where its value is false, empty or null.
inline constexpr bool kOptional = true;

template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <typename T>
concept Maybe = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept Record = std::is_aggregate_v<T> && !std::ranges::range<T>;

// Stores a map as the list of its keys.
template <typename Map>
struct NamesOnly {
  Map* map;
};

// Calls `key` for each name and the field that follows it.
void Each(const auto& key, const char* name, auto& field, auto&&... rest) {
  key(name, field);
  if constexpr (sizeof...(rest) > 0) Each(key, rest...);
}

template <typename Struct>
void VisitKeys(Struct& self, const auto& key);

template <typename T>
nlohmann::ordered_json Write(const T& value) {
  nlohmann::ordered_json json = nlohmann::ordered_json::array();
  if constexpr (std::is_enum_v<T>) {
    json = NameOf(value);
  } else if constexpr (requires { value.map; }) {
    for (const auto& [name, unused] : *value.map) json.push_back(name);
  } else if constexpr (Is<T, NamedTensors>) {
    for (const auto& [name, tensor] : value)
      json.push_back(Write(TensorInfo{name, tensor.type(), tensor.shape()}));
  } else if constexpr (requires { typename T::element_type; } || Maybe<T>) {
    json = value ? Write(*value) : nullptr;
  } else if constexpr (List<T>) {
    for (const auto& item : value) json.push_back(Write(item));
  } else if constexpr (Record<T>) {
    json = nlohmann::ordered_json::object();
    VisitKeys(value, [&](const char* key, const auto& field, bool is_optional = false) {
      nlohmann::ordered_json own = Write(field);
      if (!is_optional || (!own.empty() && own != false)) json[key] = std::move(own);
    });
  } else {
    json = value;
  }
  return json;
}

template <typename T>
void Read(const nlohmann::json& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const T last = std::get<T>(std::pair(DataType::kUint64, CheckStatus::kSkipped));
    for (value = T{}; NameOf(value) != json.get<std::string>();
         value = static_cast<T>(static_cast<int>(value) + 1)) {
      if (value == last)
        ThrowInvalid("it names the unknown {} {}; build the engine again",
                     Is<T, DataType> ? "type" : "status", json.dump());
    }
  } else if constexpr (requires { value.map; }) {
    for (const std::string& name : json.get<std::vector<std::string>>()) (*value.map)[name];
  } else if constexpr (Is<T, NamedTensors>) {
    std::vector<TensorInfo> infos;
    Read(json, infos);
    for (const TensorInfo& info : infos) value[info.name] = Tensor(info.type, info.shape, nullptr);
  } else if constexpr (requires { typename T::element_type; }) {
    const auto pointee = std::make_shared<std::remove_const_t<typename T::element_type>>();
    Read(json, *pointee);
    value = pointee;
  } else if constexpr (Maybe<T>) {
    Read(json, value.emplace());
  } else if constexpr (List<T>) {
    for (const nlohmann::json& item : json.get<std::vector<nlohmann::json>>())
      Read(item, value.emplace_back());
  } else if constexpr (Record<T>) {
    VisitKeys(value, [&](const char* key, auto&& field, bool is_optional = false) {
      if constexpr (Is<T, Sensitivity> && std::same_as<decltype(field), double&>) {
        // JSON has no infinity, and gets null for it.
        field = json.at(key).is_null() ? HUGE_VAL : json.at(key).get<double>();
      } else if (!is_optional || json.contains(key)) {
        Read(json.at(key), field);
      }
    });
  } else {
    json.get_to(value);
  }
}

}  // namespace assay::json_keys
