// Recorded runs that tell a right answer from one particular wrong one.
//
// Swapping two frames can move an output less than 8-bit noise does, so no tolerance would show it. A probe
// keeps the few elements that the mistake moves most, and asks which of the two answers the engine's is
// nearer to.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/tensor.h"

namespace assay {

struct Probe {
  std::string check;        // "corners" or "swaps".
  std::string description;  // "with blank pictures and a real history"
  size_t example = 0;  // The example whose inputs it runs, except for those that `fills` sets to one value.
  std::map<std::string, float> fills;
  std::string output;
  std::vector<int64_t> places;
  std::vector<float> right;
  double limit = 0;          // On the difference from `right`. 0: none.
  std::vector<float> wrong;  // Empty where noise would hide the mistake.
  std::string mistake;       // "'a' and 'b' are swapped"
};

NamedTensors Filled(NamedTensors inputs, const std::map<std::string, float>& fills);

std::vector<float> ValuesAt(const Tensor& tensor, const std::vector<int64_t>& places);

// Euclidean.
double DistanceBetween(const std::vector<float>& a, const std::vector<float>& b);

// Returns what is wrong with the engine's outputs for the probe, if anything.
std::optional<std::string> JudgeProbe(const Probe& probe, const NamedTensors& outputs);

}  // namespace assay
