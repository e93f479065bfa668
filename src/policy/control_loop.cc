#include "policy/control_loop.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace assay {

ControlLoop::ControlLoop(const Recipe& bound, const PolicyInterface& interface, TensorBinding& model,
                         const FrameSplit* split, const PolicyOptions& options)
    : recipe_(bound),
      decoding_(bound.outputs.begin()->second),
      model_(model),
      output_(model.Values(interface.action)),
      inputs_(bound, interface, split, options.seed.value_or(PolicyOf(bound).seed), model),
      queue_(decoding_.chunking, output_.size(), CountJoints(bound)),
      action_(CountJoints(bound)) {
  clamped_.reserve(action_.size());
  if (!options.background.value_or(decoding_.chunking.in_background)) return;
  lead_ = BackgroundLead(bound, std::ssize(output_) / std::ssize(action_));
  background_.emplace(model);
  // The thread's first run touches its memory.
  background_->Start();
  background_->Finish();
}

float ControlLoop::Raw(float value, size_t joint) const {
  return (value * decoding_.normalization.std[joint]) + decoding_.normalization.mean[joint];
}

float ControlLoop::Clamped(float raw, size_t joint) const {
  if (!decoding_.low.empty()) raw = std::max(raw, decoding_.low[joint]);
  return decoding_.high.empty() ? raw : std::min(raw, decoding_.high[joint]);
}

// A background chunk that fails is dropped, so the next step runs the model itself.
std::span<const float> ControlLoop::Predict(StepReport& report) {
  const bool was_started = background_ && background_->is_started();
  report.has_new_chunk = true;
  report.has_waited = !was_started || background_->Finish();
  if (!was_started) {
    inputs_.Write();
    model_.Run();
  }
  const std::span<const float> ahead = queue_.Ahead(output_, was_started ? lead_ : 0);
  // An infinity is refused before a limit could make it look like an action.
  for (size_t joint = 0; const float value : queue_.Used(ahead)) {
    if (const float raw = Raw(value, joint); !std::isfinite(raw))
      ThrowInvalid(
          "the policy gave {} for joint {}, so there is no action for this step: check the observation and "
          "the recipe's mean and std",
          raw, joint);
    if (++joint == action_.size()) joint = 0;
  }
  inputs_.CheckOutputs();
  return ahead;
}

StepReport ControlLoop::Step(const Observation& observation, std::span<float> action) {
  if (action.size() != action_.size())
    ThrowInvalid("the action's buffer has room for {}, but an action has {}: size it by action_size()",
                 action.size(), action_.size());
  inputs_.Read(observation);
  StepReport report;
  const std::span<const float> ahead = queue_.queued() == 0 ? Predict(report) : std::span<const float>();

  // Nothing below can fail.
  const std::span<const float> row = queue_.Peek(ahead);
  if (!ahead.empty()) {
    queue_.Take(ahead);
    inputs_.TakeOutputs();
  }
  if (background_ && queue_.queued() == lead_) {
    inputs_.Write();
    background_->Start();
  }
  queue_.Advance();
  clamped_.clear();
  for (size_t joint = 0; joint < action.size(); ++joint) {
    const size_t own = ModelJoint(recipe_, joint);
    const float raw = Raw(row[own], own);
    action[joint] = action_[own] = Clamped(raw, own);
    if (action_[own] != raw) clamped_.push_back(static_cast<int>(joint));
  }
  inputs_.Commit(row, action_);
  report.clamped = clamped_;
  return report;
}

void ControlLoop::Reset(std::span<const float> resting) {
  inputs_.Reset(resting);
  if (background_) background_->Discard();
  queue_.Reset();
}

Tensor ControlLoop::Chunk() const {
  const std::span<const float> rows = queue_.chunk();
  const size_t joints = action_.size();
  Tensor chunk(DataType::kFloat32, {std::ssize(rows) / std::ssize(action_), std::ssize(action_)});
  for (size_t i = 0; float& value : chunk.values<float>()) {
    const size_t own = ModelJoint(recipe_, i % joints);
    value = Clamped(Raw(rows[i - (i % joints) + own], own), own);
    ++i;
  }
  return chunk;
}

}  // namespace assay
