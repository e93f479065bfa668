// The parts of a result's JSON that several tasks share.
#pragma once

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "assay/result.h"
#include "base/format.h"

namespace assay {

// 0.3F as 0.3, where widening it would print 0.30000001192092896.
inline double Shortest(float value) { return std::strtod(Format("{}", value).c_str(), nullptr); }

inline nlohmann::ordered_json NumbersJson(std::span<const float> values) {
  nlohmann::ordered_json json = nlohmann::ordered_json::array();
  for (const float value : values) json.push_back(Shortest(value));
  return json;
}

// Adds the raw outputs' names and shapes, and the transform.
void AddTensorsJson(const Result& result, nlohmann::ordered_json& json);

// For a ClassScore or a Box.
template <typename Scored>
nlohmann::ordered_json ScoredJson(const Scored& one) {
  return {{"index", one.index}, {"label", one.label}, {"score", Shortest(one.score)}};
}

}  // namespace assay
