// Explaining a wrong answer by trying the usual mistakes on the reference.
#pragma once

#include <optional>
#include <string>

#include "verify/check_context.h"

namespace assay {

// What the model must be given, or what must be done to its outputs, to get `answers` for this sample.
// It reads after "if": "'a' and 'b' are swapped". Empty if no usual mistake explains them.
std::optional<std::string> FindMistake(CheckContext& context, size_t sample, const NamedTensors& answers);

}  // namespace assay
