// One step of a policy: observation -> inputs -> model -> action queue -> action.
//
// Policy runs it on an engine, and the gate on the reference.
#pragma once

#include "policy/action_queue.h"
#include "policy/background_run.h"
#include "policy/inputs.h"

namespace assay {

// Its methods are those of Policy.
class ControlLoop {
 public:
  // All arguments but the options must outlive it. With a split, `model` is its head.
  ControlLoop(const Recipe& bound, const PolicyInterface& interface, TensorBinding& model,
              const FrameSplit* split, const PolicyOptions& options);

  StepReport Step(const Observation& observation, std::span<float> action);
  void Reset(std::span<const float> resting = {});
  Tensor Chunk() const;
  int queued() const { return queue_.queued(); }

 private:
  // Returns the next chunk's rows that lie ahead, once they have proved finite.
  std::span<const float> Predict(StepReport& report);
  float Raw(float value, size_t joint) const;
  float Clamped(float raw, size_t joint) const;

  const Recipe& recipe_;
  const OutputRecipe& decoding_;  // Of the action.
  TensorBinding& model_;
  std::span<const float> output_;
  PolicyInputs inputs_;
  ActionQueue queue_;
  std::vector<float> action_;  // In the model's order.
  std::vector<int> clamped_;
  int lead_ = 0;
  std::optional<BackgroundRun> background_;
};

}  // namespace assay
