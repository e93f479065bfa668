// The archive that Hailo's compiler writes after each step.
//
// It compiles a network with a disconnected input without a word, and the HEF then gives one constant answer.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "backends/precompiled.h"

namespace assay {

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

}  // namespace assay
