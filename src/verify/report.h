// The gate's verdict as one self-contained page.
#pragma once

#include <string>

#include "verify/check_context.h"

namespace assay {

// With a null context, as when the model could not be compiled, the page has only the verdict.
std::string FormatReport(const EngineInfo& info, CheckContext* context);

}  // namespace assay
