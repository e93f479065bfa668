// What an engine file says about itself.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "assay/engine.h"

namespace assay {

inline constexpr int kEngineFormat = 1;

struct Manifest {
  EngineInfo info;
  // The inputs whose first axis is the batch. Any other is given whole to every run.
  std::set<std::string> batched;
  std::vector<std::string> external_data;  // The names of the model's weight files.
  std::string build_hash;                  // Of all that the build depended on.
};

// As JSON.
std::string FormatManifest(const Manifest& manifest);
Manifest ParseManifest(std::string_view text);

}  // namespace assay
