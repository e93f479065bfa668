// The value of --classes.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace assay::cli {

// Returns the indices that the lists name. A list is names or numbers between commas. Text that is a label is
// that label, even if it is a number or holds a comma. Throws on a class that the engine does not have.
std::vector<int> ParseClasses(std::span<const std::string> lists, std::span<const std::string> labels);

}  // namespace assay::cli
