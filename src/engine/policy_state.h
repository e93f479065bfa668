// What a policy remembers between steps.
//
// Both kinds of memory write a step's inputs without changing, and change only in a Commit that cannot fail.
// That is how a failed step leaves no trace.
#pragma once

#include <memory_resource>
#include <span>
#include <vector>

#include "tasks/recipe.h"

namespace assay {

// One camera's last frames, already prepared.
class FrameWindow {
 public:
  // `places` are the parts of the model's inputs that take the frames, oldest first.
  FrameWindow(const InputRecipe& recipe, std::vector<std::span<float>> places);

  void Fill(PictureView newest, std::pmr::memory_resource* scratch);
  void Commit();
  void Reset() { seen_ = 0; }

 private:
  std::span<float> Slot(int64_t frame);

  InputRecipe recipe_;
  std::vector<std::span<float>> places_;
  std::vector<float> ring_;  // The slot that the newest frame overwrites is one that has left the window.
  int64_t seen_ = 0;
};

// The last actions, as the model takes them.
class ActionHistory {
 public:
  // `place` is the model's input.
  ActionHistory(const Normalization& normalization, std::span<const float> rest, std::span<float> place);

  size_t size() const { return place_.size(); }

  // All of these take raw actions. `executed` may be empty, and `resting` too.
  void Fill(std::span<const float> executed);
  void Commit(std::span<const float> action);
  void Reset(std::span<const float> resting);

 private:
  void Normalize(std::span<const float> raw, std::span<float> target) const;

  const Normalization& normalization_;
  std::span<const float> rest_;
  std::span<float> place_;
  std::vector<float> kept_;
  bool has_stepped_ = false;
};

}  // namespace assay
