// What can be told of a HEF without HailoRT.
#pragma once

#include <string>
#include <string_view>

#include "backends/precompiled.h"
#include "verify/finding.h"

namespace assay {

// Throws if `target.file` is cut, is for another chip, or lacks an input's stream, as one from another model
// does. Warns of a header that we cannot read.
Finding ExamineHef(const Precompiled& target);

}  // namespace assay
