// How many threads to use.
#pragma once

#include <filesystem>
#include <optional>

namespace assay {

// `requested` if it is set; for 0, the cores that affinity and the container's quota allow.
int ThreadCount(int requested);

// The tightest CPU quota on this process, in whole cores, from cgroup v1 or v2 files under `root`.
std::optional<int> CpuQuota(const std::filesystem::path& root = "/");

}  // namespace assay
