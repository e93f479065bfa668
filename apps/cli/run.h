// `assay run`: its unit of work, which is one input file and what comes of it, and the three kinds of input
// that it takes besides tensors: pictures, video, and a policy's episode.
#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/engine.h"
#include "assay/policy.h"
#include "assay/result.h"
#include "assay/tracker.h"
#include "cli/console.h"

namespace assay::cli {

// The files to write for one input. An empty path is not written.
struct Destination {
  std::filesystem::path overlay;
  std::filesystem::path mask;
  std::filesystem::path tensors;
  std::filesystem::path depth;

  std::array<std::filesystem::path, 4> All() const { return {overlay, mask, tensors, depth}; }
};

struct FramePlace {
  int64_t index = 0;
  double seconds = 0;
  int64_t dropped = 0;  // Since the last frame that was run, not counting those that --stride skips.
};

// Where a picture stands among those of its folder.
struct SequencePlace {
  size_t sequence = 0;
  int64_t index = 0;  // Pictures that --stride skips count.
  bool is_last = false;
};

struct Job {
  std::filesystem::path input;
  std::filesystem::path name;  // Its path below the folder that the user gave, or else its file name.
  Destination destination;
  std::optional<FramePlace> frame;  // Of a video.
  int group = 0;  // Which of the user's folders it was found in, from 1, or 0 if it was named.
  SequencePlace place;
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

struct Tracking {
  TrackerOptions options;
  std::vector<std::filesystem::path> files;  // With --mot: one for each video or folder.
};

using Report = std::function<void(const Job&, const Outcome&)>;

// Calls `report` for each job in order, once its files are written. A picture that cannot be read or run
// has an error in its outcome, and the rest go on. A file that cannot be written throws.
void RunPictures(const Engine& engine, const RunOptions& options, std::span<const Job> jobs,
                 const std::optional<Tracking>& tracking, const Report& report);

void WriteFiles(const Destination& destination, PictureView picture, const Result& result);

class SavedResults;

struct VideoRequest {
  std::span<const std::filesystem::path> sources;
  std::filesystem::path output;
  std::filesystem::path engine;
  RunOptions options;
  bool json = false;
  int stride = 1;
  std::optional<TrackerOptions> tracker;
  std::filesystem::path mot;
  TaskTraits traits;              // Of the results.
  SavedResults* saved = nullptr;  // Never null.
  bool no_overlays = false;
};

// Runs the videos one after another. A broken one is reported, and the rest are done.
ExitStatus RunVideos(const Engine& engine, const VideoRequest& request);

struct EpisodeRequest {
  std::vector<std::filesystem::path> inputs;  // Frames, in a folder or one by one, an .npz and a CSV.
  std::filesystem::path actions;
  std::filesystem::path output;
  bool json = false;
  std::string python;  // Reads a LeRobot data set, which is then the only input.
};

// Returns false for an .npz alone, with no CSV, if the policy has frames, a history or constants of its own:
// that can only be a batch of the model's raw inputs.
bool IsEpisode(const Engine& engine, const EpisodeRequest& request);

ExitStatus RunEpisode(const Engine& engine, const EpisodeRequest& request);

}  // namespace assay::cli
