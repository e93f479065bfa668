// A user's model script (.alls), with commands for Hailo's optimiser and allocator.
#pragma once

#include <filesystem>
#include <string>

namespace assay {

// Its text; empty for an empty path. Throws, naming the lines, if it would change what the network takes or
// gives: the engine prepares inputs and decodes outputs itself.
std::string ReadModelScript(const std::filesystem::path& path);

// The script, after a command that makes the optimiser calibrate on all `samples`. By itself it takes
// only 64. A script that sets a size of its own is left as it is.
std::string WithCalibrationSize(const std::string& script, int64_t samples);

}  // namespace assay
