// Where this copy of Assay lies.
#pragma once

#include <filesystem>

namespace assay {

// That of libassay, without links.
std::filesystem::path LibraryFolder();

}  // namespace assay
