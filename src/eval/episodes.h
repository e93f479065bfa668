// Scoring a policy on recorded episodes.
#pragma once

#include "assay/eval.h"

namespace assay {

// `folder` is an episode, or holds several.
EvalReport EvaluateEpisodes(const Engine& engine, const std::filesystem::path& folder,
                            const EvalOptions& options);

}  // namespace assay
