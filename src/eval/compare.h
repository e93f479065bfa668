// Where two engines differ on one data set.
#pragma once

#include "assay/evaluation.h"
#include "eval/scored_data.h"

namespace assay {

// Throws unless the two can be scored by the same metrics.
void RequireComparable(const Engine& engine, const Engine& other);

// Pairs classes and samples by name, and times both engines.
EngineComparison CompareEngines(const ScoredData& own, const ScoredData& other);

}  // namespace assay
