// A plan as the work that a stream is given, over one block of device memory.
#pragma once

#include <vector>

#include "assay/engine.h"
#include "backends/cuda/device.h"
#include "plan/plan.h"

namespace assay::cuda {

// Where an operand lies: in the block, or in a constant's own memory.
struct Place {
  char* constant = nullptr;
  int64_t start = 0;  // In bytes.
  bool half = false;
  Layout layout;

  int64_t ElementBytes() const { return half ? 2 : 4; }
  int64_t FirstByte() const { return start + (layout.offset * ElementBytes()); }
  char* Address(char* block) const { return (constant == nullptr ? block : constant) + FirstByte(); }
  Operand In(char* block) const;
  Place With(Layout other) const { return {constant, start, half, std::move(other)}; }
};

// Uploaded once, and shared between plans and sessions.
class Constants {
 public:
  explicit Constants(const Device& device) : device_(device) {}

  char* Get(Stream& stream, std::span<const std::byte> bytes);

 private:
  const Device& device_;
  std::map<std::string, std::shared_ptr<void>> by_hash_;
};

// The block's address comes last, since it changes when a larger batch needs more memory.
using Action = std::function<void(char* block)>;

struct ScheduledStep {
  StepTime description;
  std::vector<Action> actions;
};

struct Schedule {
  std::vector<ScheduledStep> steps;
  // They come first in the block. Each is FP16 if the graph has it so, and otherwise FP32.
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  int64_t boundary_bytes = 0;
  int64_t bytes = 0;
};

struct ScheduleContext {
  Stream& stream;
  Constants& constants;
  Tuning& tuning;
};

// `inputs` and `outputs` are the graph's own, from before it was widened to FP32.
Schedule MakeSchedule(const Plan& plan, std::span<const TensorInfo> inputs,
                      std::span<const TensorInfo> outputs, const ScheduleContext& context);

}  // namespace assay::cuda
