// Where this copy of Assay lies.
#pragma once

#include <filesystem>

namespace assay {

// Returns the folder that holds libassay, with symbolic links resolved.
std::filesystem::path LibraryFolder();

}  // namespace assay
