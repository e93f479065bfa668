// What `build`, `verify` and `export` are asked.
#pragma once

#include "assay/build.h"
#include "cli/command_line.h"
#include "cli/console.h"
#include "cli/progress_bar.h"

namespace assay::cli {

struct GateRequest {
  std::filesystem::path model;
  BuildOptions options = {.progress = PrintProgress, .advance = ShowingBars()};
  bool has_precision = false;
  bool json = false;

  // The flags that set these. The first are among the second.
  void AddModelFlags(std::vector<Flag>& flags);
  void AddFlags(std::vector<Flag>& flags);
  void AddCheckpointFlags(std::vector<Flag>& flags);
};

// The checks, and the back end with its reason. Returns "2 of 9 checks failed", or nothing if none did.
std::string PrintVerdict(const EngineInfo& engine);

}  // namespace assay::cli
