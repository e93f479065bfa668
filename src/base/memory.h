// Memory for tensors, arenas and packed weights.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace assay {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Uninitialised. Throws, saying how much was wanted, if the memory cannot be had.
std::shared_ptr<void> AllocateAligned(size_t bytes);

// The same, on huge pages where the system has them: for memory that lives long and is swept often.
std::shared_ptr<void> AllocateResident(size_t bytes);

// In bytes: "VmRSS" now, or "VmHWM" at its peak. getrusage would count the process that started this one,
// too.
int64_t MemoryOfProcess(const std::string& field);

}  // namespace assay
