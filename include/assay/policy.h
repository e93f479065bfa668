// Running a robot's policy in a control loop.
//
//   assay::Policy policy("policy.assay");
//   std::vector<float> action(policy.action_size());
//   while (robot.running()) {
//     policy.Step(camera.Frame(), action);
//     robot.Move(action);
//   }
//
// Actions here are always raw, in the robot's own units. The recipe normalises them for the model.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/engine.h"
#include "assay/picture.h"

namespace assay {

struct PolicyInterface;

struct NamedPicture {
  std::string_view camera;
  PictureView picture;
};

struct NamedValues {
  std::string_view input;
  std::span<const float> values;  // One sample, row-major.
};

// All that the robot sees at one step. Nothing of it is kept.
struct Observation {
  std::span<const NamedPicture> pictures;  // One for each of Policy::cameras.
  std::span<const NamedValues> tensors;    // One for each of Policy::tensors, and any of optional_tensors.
  // What the robot really did after the last step, if that was not the action that it was given.
  std::span<const float> executed;
};

struct StepReport {
  std::span<const int> clamped;  // The joints that were held at a limit. Valid until the next step.
  bool has_new_chunk = false;    // The action is the first from another run of the model.
  bool has_waited = false;  // The step waited for the model, as all that run it do, unless in the background.
};

// What is not set here comes from the recipe.
struct PolicyOptions {
  std::optional<bool> background;  // Whether another thread computes the next chunk while this one is played.
  std::optional<int> seed;         // Of the noise.
};

// Owns the past observations and actions, the recurrent state, and the queue of actions. One thread at a time
// may use it; several policies may share an engine.
class Policy {
 public:
  // All replay, planning and warm-up is over when these return.
  explicit Policy(const std::filesystem::path& path, const LoadOptions& options = {});
  explicit Policy(const Engine& engine);
  Policy(const Engine& engine, const PolicyOptions& options);
  Policy(Policy&&) noexcept;
  Policy& operator=(Policy&&) noexcept;
  ~Policy();

  const Engine& engine() const;
  int action_size() const;
  const std::vector<std::string>& cameras() const;
  // The inputs, or the terms, that the caller gives at each step, with one step's shape.
  const std::vector<TensorInfo>& tensors() const;
  // The states and the noise, which the policy supplies unless the caller does.
  const std::vector<TensorInfo>& optional_tensors() const;
  // In the order of an action's values. Without labels, they are "joint0" and so on.
  const std::vector<std::string>& joints() const;

  // Writes the next action. On the cpu back end it allocates nothing, for pictures of up to 16 megapixels.
  // If it throws, as it does for a value that is not finite, `action` and the policy are as they were.
  StepReport Step(const Observation& observation, std::span<float> action);
  // For a policy that takes one camera, and nothing else.
  StepReport Step(PictureView picture, std::span<float> action);

  // Returns all the actions that the model last predicted, [steps, joints], from the first that was played.
  // Before an episode's first step, there are none.
  Tensor Chunk() const;
  // Returns how many more steps the current chunk serves.
  int queued() const;

  // Starts a new episode, as a new policy would. `resting` is one action, which fills
  // the history, or the whole history, oldest first. Empty: the recipe's `rest`.
  void Reset(std::span<const float> resting = {});

 private:
  friend const PolicyInterface& InterfaceOf(const Policy& policy);
  class State;
  std::unique_ptr<State> state_;
};

// A CSV file with a row for each step, as spreadsheets save it. If a header names all of the engine's
// labels, columns are taken by name. Returns [steps, joints].
Tensor ReadActions(const std::filesystem::path& path, const Policy& policy);
// With the labels as its header. The file appears whole or not at all.
void WriteActions(const std::filesystem::path& path, const Policy& policy, const Tensor& actions);

struct EpisodeFiles {
  // Frames, in a folder or one by one; an .npz file of the tensors that the caller gives; a CSV file of
  // actions.
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path actions;  // That CSV file, whatever its name.
};

struct EpisodeStep {
  std::filesystem::path input;
  int64_t index = 0;
  std::vector<float> action;
  std::vector<int> clamped;
  std::vector<float> recorded;      // The action that was recorded for this step, if any.
  std::optional<float> difference;  // The largest difference from it in any joint.
  double run_ms = 0;
  std::optional<std::string> error;
};

// Whether the .npz file holds the model's own inputs, prepared, where the policy would take other values at
// each step.
bool HoldsRawInputs(const Policy& policy, const std::filesystem::path& npz);

// Steps through a recorded episode, with its recorded actions as the history. A step that fails is reported,
// and then this throws, since every later step would have another past.
void ReplayEpisode(Policy& policy, const EpisodeFiles& files,
                   const std::function<void(const EpisodeStep&)>& report);

}  // namespace assay
