// Recorded episodes: finding them, reading them, and their observations step by step.
#pragma once

#include "policy/interface.h"

namespace assay {

struct Episode {
  std::filesystem::path name;                              // Of its actions' file, or else of its tensors'.
  std::vector<std::vector<std::filesystem::path>> frames;  // For each camera.
  std::filesystem::path tensors_file;
  NamedTensors tensors;           // [steps, values]
  std::optional<Tensor> actions;  // What the robot executed, [steps, joints]. The last step may lack its row.
  std::optional<Tensor> answers;  // What the .npz file says that the policy gave, likewise.
  int64_t steps = 0;
};

// Returns the folder itself, if it has a CSV of actions, or else those of its subfolders that have.
std::vector<EpisodeFiles> FindEpisodes(const PolicyInterface& policy, const std::filesystem::path& folder);
Episode ReadEpisode(const PolicyInterface& policy, const EpisodeFiles& files);

// Whether the arrays have each of the inputs in its own shape, with any number of rows.
bool AreModelInputs(std::span<const TensorInfo> inputs, const NamedTensors& arrays);

std::span<const float> ValuesOfStep(const Tensor& tensor, int64_t row);

// One step of an episode, with its pictures read. The arguments must outlive it.
class RecordedStep {
 public:
  RecordedStep(const PolicyInterface& policy, const Episode& episode, int64_t step);

  Observation observation() const { return {named_, tensors_, executed_}; }

 private:
  std::vector<Picture> pictures_;
  std::vector<NamedPicture> named_;
  std::vector<NamedValues> tensors_;
  std::span<const float> executed_;
};

}  // namespace assay
