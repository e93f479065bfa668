// The unit of work of `assay run`: one input file, and what comes of it.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "assay/result.h"

namespace assay::cli {

// The files to write for one input. An empty path is not written.
struct Destination {
  std::filesystem::path overlay;
  std::filesystem::path mask;
  std::filesystem::path tensors;
};

struct FramePlace {
  int64_t index = 0;
  double seconds = 0;
  int64_t dropped = 0;  // Since the last frame that was run.
};

struct Job {
  std::filesystem::path input;
  std::filesystem::path name;  // Its path below the folder that the user gave, or else its file name.
  Destination destination;
  std::optional<FramePlace> frame;  // Of a video.
};

struct Outcome {
  Result result;
  std::optional<std::string> error;  // Why there is no result.
  double load_ms = 0;
  double run_ms = 0;  // Its share of its batch, from pixels to decoded result.
};

class Stopwatch {
 public:
  double Milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace assay::cli
