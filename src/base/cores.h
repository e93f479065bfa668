// How many threads to use.
#pragma once

#include <filesystem>
#include <optional>

namespace assay {

// Returns `requested` or, for 0, the number of cores that affinity and the container's quota allow.
int ThreadCount(int requested);

// Returns this process's tightest CPU quota, in whole cores, from the cgroup v1 or v2 files under `root`.
std::optional<int> CpuQuota(const std::filesystem::path& root = "/");

}  // namespace assay
