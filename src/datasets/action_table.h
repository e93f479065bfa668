// Actions in CSV files.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/tensor.h"

namespace assay {

// The recipe's labels, and "joint0" and so on for joints that have none.
std::vector<std::string> JointNames(std::vector<std::string> labels, int64_t joints);

// `joints` has a name for each column that is wanted. Takes commas, semicolons or tabs, decimal commas where
// they do not also separate, quotes, and an optional header. Errors give the line. A table that could be read
// in two ways is an error too.
Tensor ParseActions(std::string_view text, std::span<const std::string> joints);

// The same for a file, which its errors name.
Tensor ReadActionTable(const std::filesystem::path& path, std::span<const std::string> joints);

// A name that a spreadsheet would take for a formula is marked as text.
std::string FormatActions(const Tensor& actions, std::span<const std::string> joints);

}  // namespace assay
