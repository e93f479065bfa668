// The gate's verdict as one self-contained page, in which text from a model or a user stays text.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "html/page.h"
#include "verify/check_context.h"

namespace assay {

// With a null context, as when the model could not be compiled, the page has only the verdict.
std::string FormatReport(const EngineInfo& info, CheckContext* context);

// Returns one page, with each of FormatReport's pages under its heading.
std::string JoinReports(std::span<const std::pair<std::string, std::string>> headings_and_pages);

// A bar for each layer: its error over what is allowed, on a logarithmic scale.
std::string PlotLayerErrors(std::span<const LayerError> layers);

// The model's and the engine's response to each input, on a logarithmic scale.
std::string PlotResponses(std::span<const Response> responses);

}  // namespace assay
