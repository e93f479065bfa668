// What a policy remembers between steps.
//
// Each kind of memory takes a step's values, and writes the model's inputs, without changing. It changes only
// in a Commit that cannot fail. That is how a failed step leaves no trace.
#pragma once

#include <memory_resource>
#include <span>
#include <vector>

#include "engine/frame_split.h"
#include "tasks/recipe.h"

namespace assay {

// A ring buffer of the last few observations, prepared frames, or features that an encoder made of those.
class Ring {
 public:
  // `places` are the parts of the model's inputs that take them, oldest first.
  explicit Ring(std::vector<std::span<float>> places, HistoryStart start = HistoryStart::kRepeat);

  std::span<float> Newest() { return Slot(seen_); }
  // Copies the newest, and those before it, to their places.
  void Write();
  void Commit() { ++seen_; }
  void Reset() { seen_ = 0; }

 private:
  std::span<float> Slot(int64_t step);

  std::vector<std::span<float>> places_;
  std::vector<float> ring_;  // The slot that the newest overwrites is one that has left the window.
  HistoryStart start_;
  int64_t seen_ = 0;
};

// One camera's last frames.
class FrameWindow {
 public:
  // `model` takes the frames in `inputs`; or, if there is an encoder, their features.
  FrameWindow(const PictureRecipe& recipe, const std::vector<std::string>& inputs,
              const FrameSplit::Encoder* encoder, TensorBinding& model);

  void Read(PictureView newest, std::pmr::memory_resource* scratch);
  void Write();
  void Commit();
  void Reset();

 private:
  PictureRecipe recipe_;
  std::unique_ptr<Pipeline::Binding> encoder_;
  std::span<float> frame_;                  // The encoder's input.
  std::vector<std::span<float>> features_;  // Its outputs.
  std::vector<Ring> rings_;                 // One for each of the encoder's outputs, or else one of frames.
};

// The last actions, as the model takes them.
class ActionHistory {
 public:
  // `place` is the model's input.
  ActionHistory(const Normalization& normalization, std::span<const float> rest, std::span<float> place);

  size_t size() const { return place_.size(); }

  // All of these take raw actions, in the model's order. `executed` may be empty, and `resting` too.
  void Read(std::span<const float> executed);
  void Write() const;
  void Commit(std::span<const float> action);
  void Reset(std::span<const float> resting);

 private:
  void Normalize(std::span<const float> raw, std::span<float> target) const;

  const Normalization& normalization_;
  std::span<const float> rest_;
  std::span<float> place_;
  std::vector<float> kept_;
  std::vector<float> current_;  // With what was executed.
  bool has_stepped_ = false;
};

}  // namespace assay
