// Putting a subject before the gate, on the fastest back end that passes it.
#pragma once

#include "assay/build.h"
#include "builder/prepare.h"

namespace assay {

// Throws on options that are wrong whatever the model.
void ValidateOptions(const BuildOptions& options);

// The subject's manifest, with a back end, a verdict and examples. If no back end passes, that of the
// fastest. An engine keeps its stages. Lowers the subject, and writes the report and the plan, if the options
// ask for that.
// `tunes` is for an engine that will be kept.
Manifest Judge(Prepared& prepared, const BuildOptions& options, bool tunes);

}  // namespace assay
