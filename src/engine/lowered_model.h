// An INT8 engine's graph after InsertQuantization, which its file holds beside the model.
//
// It follows from the model and the calibration. But the model's float weights take four times the memory, so
// a load that only runs the engine reads this in their place.
#pragma once

#include "engine/manifest.h"

namespace assay {

// Returns the bytes for the engine file, or nothing for an engine that needs the model itself to run.
std::string WriteLoweredModel(const Manifest& manifest, const Graph& model);

Graph ParseLoweredModel(std::string bytes);

}  // namespace assay
