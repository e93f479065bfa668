// A LeRobot data set as the samples of a build.
#pragma once

#include <optional>
#include <vector>

#include "base/process.h"
#include "builder/stages.h"

namespace assay {

// If a policy's samples are a LeRobot data set, converts excerpts of it to episodes, and points each size's
// options at them. They last as long as this object.
class LeRobotSamples {
 public:
  explicit LeRobotSamples(std::vector<SizeBuild>& sizes);

 private:
  std::optional<TemporaryFolder> folder_;
};

}  // namespace assay
