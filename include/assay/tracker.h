// Following objects through the frames of a video, by ByteTrack (Zhang et al., ECCV 2022).
//
//   assay::Tracker tracker(assay::TrackerOptionsFor(engine.info()));
//   assay::Result result = engine.Run(frame, {.confidence = tracker.options().weak_confidence});
//   tracker.Update(result);
//   tracker.DropWeak(result);
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "assay/engine.h"
#include "assay/result.h"

namespace assay {

struct TrackerOptions {
  float confidence = 0.25F;      // A box that scores above this is strong: it may start a track.
  float weak_confidence = 0.1F;  // Another box that scores above this is weak: it may only continue one.
  float min_iou = 0.2F;          // The least overlap of a strong box with where its track was expected.
  int max_lost = 30;             // For how many frames a track outlives its last box.
  int trail = 30;                // The most points in Box::trail.
  bool by_class = true;          // A track takes only boxes of the class that started it.
};

// Returns options under which the strong boxes are those that the engine returns at `confidence`, or else at
// its recipe's. Throws if the engine's results have no boxes.
TrackerOptions TrackerOptionsFor(const EngineInfo& engine, std::optional<float> confidence = {});

// For one video, and one thread at a time. Its memory does not grow with the video's length.
class Tracker {
 public:
  explicit Tracker(const TrackerOptions& options = {});
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  const TrackerOptions& options() const;

  // Takes the next frame's boxes, even if there are none, and returns each box's track number, from 1, or
  // kNoTrack. After the first frame, an object gets its number when it is seen a second time in a row.
  // `classes` may be empty. Bad values throw, and leave the tracker as it was.
  std::vector<int> Update(std::span<const std::array<float, 4>> xyxy, std::span<const float> scores,
                          std::span<const int> classes = {});
  // The same for a result, in which it also sets Box::track and Box::trail.
  std::vector<int> Update(Result& result);

  // Removes the boxes that are not strong and have no track.
  void DropWeak(Result& result) const;

  // Forgets all tracks, and numbers from 1 again.
  void Reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Writes tracks in MOTChallenge's text format: frame,track,left,top,width,height,score,-1,-1,-1.
class MotWriter {
 public:
  // Throws the error that the constructor would, so that a caller can fail before long work.
  static void Check(const std::filesystem::path& path);

  // Never replaces a file that a MotWriter did not write, or that was edited since: it may hold labels.
  explicit MotWriter(const std::filesystem::path& path);
  ~MotWriter();

  // Writes the boxes that have a track. `frame` counts from 0, and the file's frames from 1.
  void Write(int64_t frame, const Result& result);
  // The file appears here, whole. Without this call it never does.
  void Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay
