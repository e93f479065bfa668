// Reading and checking the files of Hailo's compiler: its archives (HAR), its result (HEF) and a user's model
// script.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "backends/precompiled.h"
#include "verify/finding.h"

namespace assay {

// It compiles a network with a disconnected input without a word, and the HEF then gives one constant answer.
struct HarLayer {
  std::string type;
  std::vector<std::string> readers;
  std::vector<std::string> original_names;
};

using HarLayers = std::map<std::string, HarLayer>;

// A HAR is a tar file, perhaps compressed, and `tar` reads it.
HarLayers ReadHar(const std::filesystem::path& path);
// The JSON of its NETWORK.hn.
HarLayers ParseHarLayers(std::string_view json);

// Gives the target's streams the archive's names. Throws kFailedCheck if an input is lost or disconnected, or
// an output is lost.
void MatchHar(const HarLayers& layers, Precompiled& target);

// Throws if `target.file` is cut, is for another chip, or lacks an input's stream, as one from another model
// does. Warns of a header that we cannot read.
Finding ExamineHef(const Precompiled& target);

// Its text; empty for an empty path. Throws, naming the lines, if it would change what the network takes or
// gives: the engine prepares inputs and decodes outputs itself.
std::string ReadModelScript(const std::filesystem::path& path);

// The script, after a command that makes the optimiser calibrate on all `samples`. By itself it takes
// only 64. A script that sets a size of its own is left as it is.
std::string WithCalibrationSize(const std::string& script, int64_t samples);

}  // namespace assay
