#include "policy/state.h"

#include <algorithm>

#include "preprocess/prepare.h"

namespace assay {

Ring::Ring(std::vector<std::span<float>> places, HistoryStart start)
    : places_(std::move(places)), ring_(places_.size() * places_[0].size()), start_(start) {}

std::span<float> Ring::Slot(int64_t step) {
  const size_t size = places_[0].size();
  return std::span(ring_).subspan(step % places_.size() * size, size);
}

void Ring::Write() {
  for (int64_t step = seen_ + 1 - std::ssize(places_); const std::span<float> place : places_) {
    if (step < 0 && start_ == HistoryStart::kZeros) {
      std::ranges::fill(place, 0.0F);
    } else {
      std::ranges::copy(Slot(std::max<int64_t>(step, 0)), place.begin());
    }
    ++step;
  }
}

FrameWindow::FrameWindow(const PictureRecipe& recipe, const std::vector<std::string>& inputs,
                         const FrameSplit::Encoder* encoder, TensorBinding& model)
    : recipe_(recipe) {
  if (encoder == nullptr) {
    const Size size = recipe.size.value_or(Size{});
    rings_.emplace_back(PlacesIn(model, inputs, ElementCount({ChannelsOf(recipe), size.height, size.width})));
    return;
  }
  const Signature& signature = encoder->pipeline->signature();
  encoder_ = std::make_unique<Pipeline::Binding>(*encoder->pipeline);
  frame_ = encoder_->Values(signature.inputs[0].name);
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    features_.push_back(encoder_->Values(signature.outputs[i].name));
    rings_.emplace_back(PlacesIn(model, encoder->places[i], features_[i].size()));
  }
  encoder_->Run();  // The first run plans, and touches its memory.
}

void FrameWindow::Read(PictureView newest, std::pmr::memory_resource* scratch) {
  const Size size = recipe_.size.value_or(Size{});
  PreparePicture(newest, recipe_, size.height, size.width, encoder_ ? frame_ : rings_[0].Newest(), scratch);
  if (encoder_) encoder_->Run();
  for (size_t i = 0; i < features_.size(); ++i) std::ranges::copy(features_[i], rings_[i].Newest().begin());
}

void FrameWindow::Write() {
  for (Ring& ring : rings_) ring.Write();
}

void FrameWindow::Commit() {
  for (Ring& ring : rings_) ring.Commit();
}

void FrameWindow::Reset() {
  for (Ring& ring : rings_) ring.Reset();
}

ActionHistory::ActionHistory(const Normalization& normalization, std::span<const float> rest,
                             std::span<float> place)
    : normalization_(normalization), rest_(rest), place_(place), kept_(place.size()), current_(place.size()) {
  Reset({});
}

void ActionHistory::Normalize(std::span<const float> raw, std::span<float> target) const {
  for (size_t i = 0; i < target.size(); ++i) {
    const size_t joint = i % rest_.size();
    target[i] = normalization_.Apply(raw[i % raw.size()], joint);
  }
}

// What was executed replaces what was commanded. Before the first step nothing was, so it is one more action.
void ActionHistory::Read(std::span<const float> executed) {
  const size_t dropped = executed.empty() || has_stepped_ ? 0 : rest_.size();
  std::ranges::copy(std::span(kept_).subspan(dropped), current_.begin());
  if (!executed.empty()) Normalize(executed, std::span(current_).last(rest_.size()));
}

void ActionHistory::Write() const { std::ranges::copy(current_, place_.begin()); }

void ActionHistory::Commit(std::span<const float> action) {
  std::ranges::copy(std::span(current_).subspan(rest_.size()), kept_.begin());
  Normalize(action, std::span(kept_).last(rest_.size()));
  has_stepped_ = true;
}

void ActionHistory::Reset(std::span<const float> resting) {
  Normalize(resting.empty() ? rest_ : resting, kept_);
  has_stepped_ = false;
}

}  // namespace assay
