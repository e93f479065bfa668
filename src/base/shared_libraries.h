// Where libassay lies, and what a shared library depends on.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace assay {

// Returns the folder that holds libassay, with symbolic links resolved.
std::filesystem::path LibraryFolder();

// Returns names such as "libcudart.so.13", because the loader reports only the first missing library. Empty
// for a file that is damaged or is not 64-bit ELF: loading the file then reports that.
std::vector<std::string> NeededLibraries(const std::filesystem::path& library);

}  // namespace assay
