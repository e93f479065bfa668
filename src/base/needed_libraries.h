// What a shared library depends on, read without loading it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace assay {

// Returns names such as "libcudart.so.13", because the loader reports only the first missing library. Empty
// for a file that is damaged or is not 64-bit ELF: loading the file then reports that.
std::vector<std::string> NeededLibraries(const std::filesystem::path& library);

}  // namespace assay
