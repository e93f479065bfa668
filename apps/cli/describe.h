// The words that several commands use for an engine.
#pragma once

#include <string>

#include "assay/engine.h"

namespace assay::cli {

// A row for each check.
enum class Skips : uint8_t { kExplained, kFolded };  // Several skipped checks may share one line.
void PrintChecks(const Verdict& verdict, Skips skips = Skips::kExplained);

// "4", or "1,4,8", as --batch takes it.
std::string Describe(const BatchProfile& batch);

// "output float32 [1, 1000]"
std::string Describe(const TensorInfo& tensor);
// "384x640, 640x640"
std::string Describe(const std::vector<SizeInfo>& sizes);

}  // namespace assay::cli
