// File names' extensions, which cameras write in capitals.
#pragma once

#include <cctype>
#include <filesystem>
#include <string>

namespace assay {

// In lower case, with its dot.
inline std::string ExtensionOf(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace assay
