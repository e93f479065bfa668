#include "assay/tracker.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "tasks/toml.h"
#include "tracking/byte_track.h"

namespace assay {
namespace {

void RequireValid(const TrackerOptions& options) {
  const auto require_share = [](std::string_view name, float value) {
    if (!(value >= 0 && value <= 1)) ThrowInvalid("a tracker's {} must be from 0 to 1, not {}", name, value);
  };
  require_share("confidence", options.confidence);
  require_share("weak_confidence", options.weak_confidence);
  require_share("min_iou", options.min_iou);
  if (options.max_lost < 0) ThrowInvalid("a tracker's max_lost must be 0 or more, not {}", options.max_lost);
  if (options.trail < 0) ThrowInvalid("a tracker's trail must be 0 or more, not {}", options.trail);
}

void RequireValid(const SeenBox& detection, size_t row) {
  const auto [left, top, right, bottom] = detection.xyxy;
  const bool is_finite =
      std::ranges::all_of(detection.xyxy, [](float value) { return std::isfinite(value); });
  if (!is_finite || right < left || bottom < top) {
    ThrowInvalid("box {} is [{}, {}, {}, {}], which {}: give left, top, right and bottom", row, left, top,
                 right, bottom, is_finite ? "ends before it starts" : "is not finite");
  }
  if (!(detection.score >= 0 && detection.score <= 1))
    ThrowInvalid("box {} has the score {}: give a probability, from 0 to 1", row, detection.score);
}

std::vector<int> NumbersOf(const std::vector<const Track*>& tracks) {
  std::vector<int> numbers;
  for (const Track* track : tracks) numbers.push_back(track != nullptr ? track->number : kNoTrack);
  return numbers;
}

}  // namespace

TrackerOptions TrackerOptionsFor(const EngineInfo& engine, std::optional<float> confidence) {
  if (!engine.task || !TraitsOf(*engine.task).has_boxes) {
    ThrowInvalid("tracking follows boxes, and this engine gives results of the kind '{}': use a detector",
                 engine.task ? NameOf(*engine.task) : "tensor");
  }
  TrackerOptions options;
  options.confidence =
      confidence.value_or(ParseToml(engine.recipe, "its recipe")["confidence"].value_or(options.confidence));
  options.weak_confidence = std::min(options.weak_confidence, options.confidence);
  return options;
}

struct Tracker::State {
  ByteTrack tracks;
};

Tracker::Tracker(const TrackerOptions& options) : state_(std::make_unique<State>(ByteTrack(options))) {
  RequireValid(options);
}

Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

const TrackerOptions& Tracker::options() const { return state_->tracks.options(); }

std::vector<int> Tracker::Update(std::span<const std::array<float, 4>> xyxy, std::span<const float> scores,
                                 std::span<const int> classes) {
  if (scores.size() != xyxy.size())
    ThrowInvalid("xyxy has length {}, and scores {}: give one score for each box", xyxy.size(),
                 scores.size());
  if (!classes.empty() && classes.size() != xyxy.size())
    ThrowInvalid("xyxy has length {}, and classes {}: give one class for each box", xyxy.size(),
                 classes.size());
  std::vector<SeenBox> detections;
  for (size_t row = 0; row < xyxy.size(); ++row) {
    detections.push_back({xyxy[row], scores[row], classes.empty() ? 0 : classes[row]});
    RequireValid(detections.back(), row);
  }
  return NumbersOf(state_->tracks.Update(detections));
}

std::vector<int> Tracker::Update(Result& result) {
  if (!TraitsOf(result.task).has_boxes)
    ThrowInvalid("tracking follows boxes, and this result is of the kind '{}': use a detector",
                 NameOf(result.task));
  std::vector<SeenBox> detections;
  for (const Box& box : result.boxes) detections.push_back({box.xyxy, box.score, box.index});
  const std::vector<const Track*> tracks = state_->tracks.Update(detections);
  std::vector<int> numbers = NumbersOf(tracks);
  for (size_t i = 0; i < tracks.size(); ++i) {
    result.boxes[i].track = numbers[i];
    result.boxes[i].trail = tracks[i] != nullptr ? tracks[i]->trail : std::vector<Point>();
  }
  return numbers;
}

void Tracker::DropWeak(Result& result) const {
  std::erase_if(result.boxes, [&](const Box& box) {
    return box.score <= options().confidence && box.track.value_or(kNoTrack) == kNoTrack;
  });
}

void Tracker::Reset() { state_->tracks = ByteTrack(options()); }

}  // namespace assay
