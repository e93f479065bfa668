// Runs a plan, from host tensors or pictures to host results. This compiles without TensorRT or CUDA.
#pragma once

#include <memory>
#include <span>

#include "backends/tensorrt/execution.h"

namespace assay::tensorrt {

// The session has its own stream and buffers, and a context and a CUDA graph for each batch size. `inputs`
// and `outputs` give the order and the types that its caller uses; they are matched to the plan's by name.
// Throws kUnsupported if one has no match.
std::unique_ptr<Session> NewPlanSession(const cuda::Device& device, const RunnablePlan& plan,
                                        std::span<const TensorInfo> inputs,
                                        std::span<const TensorInfo> outputs);

}  // namespace assay::tensorrt
