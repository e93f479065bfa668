// From a network's outputs to classes, boxes or a mask.
#pragma once

#include <optional>
#include <string>

#include "assay/result.h"
#include "assay/tensor.h"
#include "tasks/recipe.h"

namespace assay {

// Throws if an option is out of its range.
void ValidateOptions(const RunOptions& options);

// `outputs` hold one sample, of any element type. A NaN or an infinity in an output that is decoded
// is an error, never an empty result. A `tensor` result holds `outputs` as they are, sharing memory.
Result DecodeResult(const Recipe& bound, const NamedTensors& outputs, const Transform& transform,
                    const RunOptions& options);

// What is wrong with an output that holds a NaN or an infinity.
std::string NotFinite(std::string_view output);

// What is wrong, if the values contradict the recipe in a way that no healthy model's would.
// `outputs` may hold any number of samples.
std::optional<std::string> CheckOutputValues(const Recipe& bound, const NamedTensors& outputs);

}  // namespace assay
