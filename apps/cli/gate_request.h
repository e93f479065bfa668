// What `build`, `verify` and `export` are asked.
#pragma once

#include "assay/build.h"
#include "cli/build_progress.h"
#include "cli/command_line.h"
#include "cli/console.h"
#include "cli/describe.h"

namespace assay::cli {

struct GateRequest {
  std::filesystem::path model;
  BuildProgress progress;
  BuildOptions options = {.progress = std::bind_front(&BuildProgress::Start, &progress),
                          .advance = std::bind_front(&BuildProgress::Advance, &progress)};
  bool verbose = false;
  bool has_precision = false;
  bool json = false;

  Skips skips() const { return verbose ? Skips::kExplained : Skips::kFolded; }

  // The flags that set these. The first are among the second.
  void AddModelFlags(std::vector<Flag>& flags);
  void AddFlags(std::vector<Flag>& flags);
  void AddCheckpointFlags(std::vector<Flag>& flags);
};

// The checks, and the back end with its reason. Returns "2 of 9 checks failed", or nothing if none did.
std::string PrintVerdict(const EngineInfo& engine, Skips skips);

}  // namespace assay::cli
