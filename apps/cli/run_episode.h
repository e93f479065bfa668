// `assay run` on a policy: replaying a recorded episode, step by step.
#pragma once

#include <filesystem>
#include <vector>

#include "assay/policy.h"
#include "cli/console.h"

namespace assay::cli {

struct EpisodeRequest {
  std::vector<std::filesystem::path> inputs;  // Frames, in a folder or one by one, an .npz and a CSV.
  std::filesystem::path actions;
  std::filesystem::path output;
  bool json = false;
};

// Returns false for an .npz alone, with no CSV, if the policy has frames, a history or constants of its own:
// that can only be a batch of the model's raw inputs.
bool IsEpisode(const Engine& engine, const EpisodeRequest& request);

ExitStatus RunEpisode(const Engine& engine, const EpisodeRequest& request);

}  // namespace assay::cli
