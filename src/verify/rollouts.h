// A policy's control loop on the reference, driven by recorded episodes.
#pragma once

#include <functional>
#include <memory>

#include "backends/onnxruntime/runtime.h"
#include "policy/control_loop.h"
#include "policy/episode.h"
#include "verify/bound_model.h"

namespace assay {

using RunModel = std::function<NamedTensors(const NamedTensors&)>;

// A control loop whose model is a function. If that returns nothing, all outputs are zero.
class Rollout final : private TensorBinding {
 public:
  // `recipe` is the model's own, or a variant of it.
  Rollout(const BoundModel& model, Recipe recipe, RunModel run);

  // Returns the action. With `starts`, the policy is reset first.
  std::span<const float> Step(const Episode& episode, int64_t step, bool starts = false);

 private:
  std::span<float> Values(const std::string& name) override;
  void Run() override;

  const BoundModel& model_;
  Recipe recipe_;
  RunModel run_;
  PolicyInterface interface_;
  NamedTensors tensors_;
  std::vector<float> action_;
  std::optional<ControlLoop> loop_;
};

// Returns no episodes if the samples are anything else, such as the model's own inputs, or frames alone.
std::vector<Episode> ReadEpisodesAt(const BoundModel& model, const std::filesystem::path& path);

// The model's inputs at each step of the episodes, as the control loop would make them.
class EpisodeInputs {
 public:
  EpisodeInputs(const BoundModel& model, std::vector<Episode> episodes);

  const std::vector<Episode>& episodes() const { return episodes_; }
  int64_t steps() const { return ends_.back(); }
  std::string NameOf(int64_t step) const;
  // It is fastest for steps in rising order.
  NamedTensors At(int64_t step);

 private:
  NamedTensors Run(const NamedTensors& inputs);

  std::vector<Episode> episodes_;
  std::vector<int64_t> ends_;      // The steps up to each episode's end.
  int64_t memory_ = 1;             // How many steps decide the inputs.
  std::optional<Runtime> source_;  // Only if the inputs depend on the model's outputs.
  NamedTensors latest_;
  int64_t next_ = 0;
  Rollout rollout_;
};

}  // namespace assay
