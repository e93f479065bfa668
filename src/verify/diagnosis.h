// Explaining a wrong answer: by the first layer that is wrong, or by a usual mistake that gives that answer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/check_context.h"

namespace assay {

// Each layer gets the reference's own inputs, so an error cannot be inherited or grow.
//
// In the graph's order.
std::vector<LayerError> CompareLayers(const CheckContext& context, const NamedTensors& inputs);

// "The first wrong layer is ...", as a sentence.
std::string DescribeFirstWrongLayer(const CheckContext& context, const NamedTensors& inputs);

// What the model must be given, or what must be done to its outputs, to get `answers` for this sample.
// It reads after "if": "'a' and 'b' are swapped". Empty if no usual mistake explains them.
std::optional<std::string> FindMistake(CheckContext& context, size_t sample, const NamedTensors& answers);

}  // namespace assay
