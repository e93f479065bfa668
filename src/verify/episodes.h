// A policy's samples, from folders of frames with the actions that were executed.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "verify/bound_model.h"

namespace assay {

// The steps of one or more recorded episodes, each as the control loop would feed it to the model.
class Episodes {
 public:
  // Each folder that holds some of `frames` is an episode or, for a policy with several cameras, one camera
  // of its parent. Throws kInvalid, naming the cause, unless each has an actions.csv that fits it.
  Episodes(const BoundModel& model, const std::vector<std::filesystem::path>& frames);

  int64_t steps() const { return std::ssize(steps_); }
  // The newest frame of that step.
  const std::filesystem::path& FrameAt(int64_t step) const;
  // The frames and the history. Other inputs are left out.
  NamedTensors InputsAt(int64_t step) const;
  // "the history comes from 'out/actions.csv'"
  std::string Describe() const;

 private:
  struct Episode {
    std::map<std::string, std::vector<std::filesystem::path>> frames;  // By camera.
    std::filesystem::path table;
    Tensor actions;  // Row N was executed after frame N.
  };
  struct Step {
    size_t episode = 0;
    int64_t index = 0;
  };

  const BoundModel& model_;
  std::vector<Episode> episodes_;
  std::vector<Step> steps_;
};

// The actions.csv in that folder, or else beside it. Empty if there is none.
std::filesystem::path FindActionTable(const std::filesystem::path& folder);

}  // namespace assay
