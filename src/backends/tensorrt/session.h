// Running a plan, from host tensors to host tensors.
#pragma once

#include <memory>
#include <span>

#include "backends/backend.h"
#include "backends/tensorrt/plan.h"

namespace assay::tensorrt {

// The session has its own context, stream and buffers. `inputs` and `outputs` give the order and the types
// that its caller uses; they are matched to the plan's by name. Throws kUnsupported if one has no match.
std::unique_ptr<Session> NewPlanSession(const LoadedPlan& plan, std::span<const TensorInfo> inputs,
                                        std::span<const TensorInfo> outputs);

}  // namespace assay::tensorrt
