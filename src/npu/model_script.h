// A user's model script (.alls), with commands for Hailo's optimiser and allocator.
#pragma once

#include <filesystem>
#include <string>

namespace assay {

// Its text; empty for an empty path. Throws, naming the lines, if it would change what the network takes or
// gives: the engine prepares inputs and decodes outputs itself.
std::string ReadModelScript(const std::filesystem::path& path);

}  // namespace assay
