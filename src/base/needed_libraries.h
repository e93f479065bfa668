// What a shared library depends on, read without loading it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace assay {

// Names such as "libcudart.so.13". The loader itself names only the first that is missing. Empty for a file
// that is no 64-bit ELF, or is damaged: loading it then says so.
std::vector<std::string> NeededLibraries(const std::filesystem::path& library);

}  // namespace assay
