// `assay run` on videos, cameras and streams.
#pragma once

#include <filesystem>
#include <span>

#include "assay/engine.h"
#include "cli/console.h"

namespace assay::cli {

struct VideoRequest {
  std::span<const std::filesystem::path> sources;
  std::filesystem::path output;
  std::filesystem::path engine;
  RunOptions options;
  bool json = false;
};

// One after another. A broken one is reported, and the rest are done.
ExitStatus RunVideos(const Engine& engine, const VideoRequest& request);

}  // namespace assay::cli
