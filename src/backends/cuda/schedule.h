// A plan as a list of launches over one block of device memory.
#pragma once

#include <vector>

#include "assay/engine.h"
#include "backends/cuda/action.h"
#include "backends/cuda/libraries.h"
#include "backends/cuda/place.h"
#include "backends/cuda/tuning.h"
#include "plan/plan.h"

namespace assay::cuda {

// Device copies of constants: uploaded once, and shared between plans and sessions.
class Constants {
 public:
  explicit Constants(const Device& device) : device_(device) {}

  char* Get(Stream& stream, std::span<const std::byte> bytes);

 private:
  const Device& device_;
  std::map<std::string, std::shared_ptr<void>> by_hash_;
};

struct ScheduledStep {
  StepTime description;
  std::vector<Action> actions;
};

struct Schedule {
  std::vector<ScheduledStep> steps;
  std::vector<Action> launches;  // The same work, with small steps sharing launches.
  // Inputs and outputs come first in the block. Each is FP16 if the graph's is, and otherwise FP32.
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  int64_t boundary_bytes = 0;
  int64_t bytes = 0;
};

struct ScheduleContext {
  Stream& stream;
  Libraries& libraries;
  Constants& constants;
  ConvChoices& choices;
  Effort effort;
  int64_t most_workspace = 0;
  // For trying convolutions: a block like the session's, and pinned memory.
  GrowingMemory& trial_block;
  GrowingMemory& trial_flag;
};

// `inputs` and `outputs` are the graph's own, from before it was widened to FP32.
Schedule MakeSchedule(Plan plan, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs,
                      const ScheduleContext& context);

}  // namespace assay::cuda
