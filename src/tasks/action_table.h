// Actions in CSV files.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "assay/tensor.h"

namespace assay {

// `joints` has a name for each column that is wanted. Takes commas, semicolons or tabs, decimal commas where
// they do not also separate, quotes, and an optional header. Errors give the line.
Tensor ParseActions(std::string_view text, std::span<const std::string> joints);

// A name that a spreadsheet would take for a formula is marked as text.
std::string FormatActions(const Tensor& actions, std::span<const std::string> joints);

}  // namespace assay
