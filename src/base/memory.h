// Memory for tensors, arenas and packed weights.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace assay {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Returns uninitialised memory. Throws, saying how much was needed, if there is not enough.
std::shared_ptr<void> AllocateAligned(size_t bytes);

// As AllocateAligned, on huge pages where the system has them: for long-lived memory that is read often.
std::shared_ptr<void> AllocateResident(size_t bytes);

// Gives the whole pages within `bytes` back to the system. The bytes may hold anything afterwards.
void DiscardPages(std::span<char> bytes);

// To be called after freeing `bytes`. If they are many, makes the allocator give its free pages back to the
// system: it seldom finds a use for the gap that a large tensor leaves.
void ReturnFreedMemory(size_t bytes);

// Returns the bytes of "VmRSS" (now) or "VmHWM" (peak). getrusage would count the parent process too.
int64_t MemoryOfProcess(const std::string& field);

}  // namespace assay
