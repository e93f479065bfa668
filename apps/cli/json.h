// All that --json prints, one object a line. Scripts rely on every key, so add keys but change none.
//
// Bytes that are not UTF-8, as a file's name may have, become U+FFFD.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "assay/bench.h"
#include "assay/build.h"
#include "assay/inspect.h"
#include "assay/policy.h"
#include "assay/server.h"
#include "cli/run.h"

namespace assay::cli {

void PrintJson(const BuildReport& report, const std::filesystem::path& engine,
               const std::filesystem::path& prepared);
void PrintJson(const EngineInfo& verified);
void PrintJson(const Verdict& exported, const std::filesystem::path& onnx);
void PrintJson(const EpisodeStep& step);
void PrintJson(const Job& job, const Outcome& outcome);
void PrintJson(const BenchComparison& timed, const Engine& engine);
void PrintJson(const PacedReport& report, double rate, const Engine& engine);
void PrintJson(const std::string& url, const Server& server);
void PrintJson(const Inspection& inspection);
void PrintJson(std::string_view version, std::span<const BackendInfo> backends);

}  // namespace assay::cli
