// ByteTrack's association: tracks take the strong boxes first, and those left over take the weak boxes, which
// are mostly objects that are partly hidden.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "assay/tracker.h"
#include "tracking/box_filter.h"

namespace assay {

struct SeenBox {
  std::array<float, 4> xyxy{};
  float score = 0;
  int index = 0;  // Its class.
};

struct Track {
  BoxFilter filter;
  int index = 0;          // Its class.
  int number = kNoTrack;  // Until a second box confirms it.
  int lost = 0;           // Frames since its last box.
  int box = 0;            // Which of this frame's detections it has, unless it is lost.
  std::vector<Point> trail;
};

class ByteTrack {
 public:
  explicit ByteTrack(const TrackerOptions& options) : options_(options) {}

  const TrackerOptions& options() const { return options_; }

  // Returns each detection's confirmed track, or null, valid until the next call. A detection without an area
  // or with a value that is not finite gets none.
  std::vector<const Track*> Update(std::span<const SeenBox> detections);

 private:
  // Gives tracks that pass `takes_part` the detections that `waiting` lists, and removes those from it.
  void Associate(std::span<const SeenBox> detections, std::vector<int>& waiting, double min_iou,
                 bool (*takes_part)(const Track&));
  void Confirm(Track& track);

  TrackerOptions options_;
  std::vector<Track> tracks_;
  int last_number_ = 0;
  bool has_started_ = false;
};

}  // namespace assay
