// One launch on a stream. An action gets the address of the session's memory block only when it is queued,
// because the block moves when a larger batch needs more memory.
#pragma once

#include <span>
#include <vector>

#include "backends/cuda/device.h"

namespace assay::cuda {

// Either one of our kernels, or a library call.
struct Action {
  std::function<Kernel(char* block)> kernel;
  uint32_t count = 0;
  uint32_t warps_in_group = 0;  // Zero if a GroupKernel cannot hold the kernel.
  std::function<void(char* block)> library_call;
};

void Enqueue(Stream& stream, std::span<const Action> actions, char* block);

// Returns the actions with small kernels merged into shared launches. No action may depend on another.
std::vector<Action> Grouped(std::span<const Action> actions);

}  // namespace assay::cuda
