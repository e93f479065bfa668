// Comparing an engine with the reference one layer at a time.
//
// Each layer gets the reference's own inputs, so an error cannot be inherited or grow.
#pragma once

#include <string>
#include <vector>

#include "verify/check_context.h"

namespace assay {

// In the graph's order.
std::vector<LayerError> CompareLayers(const CheckContext& context, const NamedTensors& inputs);

// "The first wrong layer is ...", as a sentence.
std::string DescribeFirstWrongLayer(const CheckContext& context, const NamedTensors& inputs);

}  // namespace assay
