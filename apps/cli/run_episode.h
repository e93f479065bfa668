// `assay run` on a policy: replaying a recorded episode, step by step.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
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

struct EpisodeStep {
  std::filesystem::path input;
  int64_t index = 0;
  std::vector<float> action;
  std::vector<int> clamped;
  std::vector<float> recorded;      // Empty if no action was.
  std::optional<float> difference;  // The largest, from the recorded action.
  double run_ms = 0;
  std::optional<std::string> error;
};

// Not if it is an .npz alone, with no CSV, for a policy that has frames, a history or constants of its own:
// that can only be a batch of the model's raw inputs.
bool IsEpisode(const Engine& engine, const EpisodeRequest& request);

// Stops at the first step that fails, since every later one would have another past. It is
// reported too, before this throws.
void ReplayEpisode(Policy& policy, const EpisodeRequest& request,
                   const std::function<void(const EpisodeStep&)>& report);

ExitStatus RunEpisode(const Engine& engine, const EpisodeRequest& request);

}  // namespace assay::cli
