#include "tracking/byte_track.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "tracking/assignment.h"

namespace assay {
namespace {

// The paper's least overlaps. A weak box, or a track of one box, is more often a false alarm.
constexpr double kLeastWeakIou = 0.5;
constexpr double kLeastConfirmingIou = 0.3;

bool IsTrackable(const SeenBox& detection) {
  const auto& box = detection.xyxy;
  return std::ranges::all_of(box, [](float value) { return std::isfinite(value); }) &&
         std::isfinite(detection.score) && box[2] > box[0] && box[3] > box[1];
}

double Overlap(const std::array<double, 4>& expected, const std::array<float, 4>& seen) {
  const double width = std::min<double>(expected[2], seen[2]) - std::max<double>(expected[0], seen[0]);
  const double height = std::min<double>(expected[3], seen[3]) - std::max<double>(expected[1], seen[1]);
  if (width <= 0 || height <= 0) return 0;
  const auto area = [](const auto& box) {
    return (static_cast<double>(box[2]) - box[0]) * (static_cast<double>(box[3]) - box[1]);
  };
  return width * height / (area(expected) + area(seen) - (width * height));
}

// The less sure the detector is of a box, the better it must fit, up to what a weak box needs. Without that
// bound, a box that always scores below 0.3 could never be confirmed.
double NeededOverlap(double min_iou, float score) {
  return std::max(min_iou, std::min(min_iou / score, kLeastWeakIou));
}

bool IsConfirmed(const Track& track) { return track.number != kNoTrack; }

void ExtendTrail(std::vector<Point>& trail, const std::array<float, 4>& box, int most) {
  trail.push_back({(box[0] / 2) + (box[2] / 2), (box[1] / 2) + (box[3] / 2)});
  if (std::ssize(trail) > most) trail.erase(trail.begin());
}

}  // namespace

std::vector<const Track*> ByteTrack::Update(std::span<const SeenBox> detections) {
  std::vector<int> strong;
  std::vector<int> weak;
  for (int i = 0; i < std::ssize(detections); ++i) {
    if (!IsTrackable(detections[i])) continue;
    if (detections[i].score > options_.confidence) {
      strong.push_back(i);
    } else if (detections[i].score > options_.weak_confidence) {
      weak.push_back(i);
    }
  }
  for (Track& track : tracks_) {
    if (track.lost++ > 0) track.filter.HoldSize();
    track.filter.Predict();
  }

  Associate(detections, strong, options_.min_iou, IsConfirmed);
  // Only a track that had a box in the last frame is placed well enough to trust a weak one.
  Associate(detections, weak, std::max<double>(options_.min_iou, kLeastWeakIou),
            [](const Track& track) { return IsConfirmed(track) && track.lost == 1; });
  Associate(detections, strong, kLeastConfirmingIou, [](const Track& track) { return !IsConfirmed(track); });

  std::erase_if(
      tracks_, [&](const Track& track) { return track.lost > (IsConfirmed(track) ? options_.max_lost : 0); });
  for (const int i : strong) {
    tracks_.push_back({.filter = BoxFilter(detections[i].xyxy), .index = detections[i].index, .box = i});
    if (!has_started_) Confirm(tracks_.back());
  }
  has_started_ = true;

  std::vector<const Track*> found(detections.size());
  for (Track& track : tracks_) {
    if (track.lost > 0) continue;
    ExtendTrail(track.trail, detections[track.box].xyxy, options_.trail);
    if (IsConfirmed(track)) found[track.box] = &track;
  }
  return found;
}

void ByteTrack::Associate(std::span<const SeenBox> detections, std::vector<int>& waiting, double min_iou,
                          bool (*takes_part)(const Track&)) {
  std::vector<std::vector<Pairing>> pairings(tracks_.size());
  for (size_t row = 0; row < tracks_.size(); ++row) {
    const Track& track = tracks_[row];
    if (!takes_part(track)) continue;
    const std::array<double, 4> expected = track.filter.xyxy();
    for (int column = 0; column < std::ssize(waiting); ++column) {
      const SeenBox& detection = detections[waiting[column]];
      if (options_.by_class && detection.index != track.index) continue;
      // Counting only what exceeds the limit keeps two poor matches from displacing a good one.
      const double gain = Overlap(expected, detection.xyxy) - NeededOverlap(min_iou, detection.score);
      if (gain > 0) pairings[row].push_back({column, gain * detection.score});
    }
  }
  const std::vector<int> columns = AssignOptimally(pairings, static_cast<int>(waiting.size()));
  for (size_t row = 0; row < tracks_.size(); ++row) {
    if (columns[row] == kUnassigned) continue;
    Track& track = tracks_[row];
    track.box = std::exchange(waiting[columns[row]], kUnassigned);
    track.filter.Correct(detections[track.box].xyxy);
    track.lost = 0;
    if (!IsConfirmed(track)) Confirm(track);
  }
  std::erase(waiting, kUnassigned);
}

void ByteTrack::Confirm(Track& track) {
  last_number_ = (last_number_ % std::numeric_limits<int>::max()) + 1;
  track.number = last_number_;
}

}  // namespace assay
