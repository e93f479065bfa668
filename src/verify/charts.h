// The report's plots, as inline SVG and HTML. They use the classes of its style sheet.
#pragma once

#include <span>

#include "verify/check_context.h"

namespace assay {

// A bar for each layer: its error over what is allowed, on a logarithmic scale.
std::string PlotLayerErrors(std::span<const LayerError> layers);

// The model's and the engine's response to each input, on a logarithmic scale.
std::string PlotResponses(std::span<const Response> responses);

}  // namespace assay
