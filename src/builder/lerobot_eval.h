// EvaluateOnLeRobot, with progress.
#pragma once

#include "assay/eval.h"

namespace assay {

// Of `options`, only `advance` applies. It counts episodes.
EvalReport ScoreLeRobotEpisodes(const Engine& engine, const std::filesystem::path& data_set,
                                const std::string& python, const EvalOptions& options);

}  // namespace assay
