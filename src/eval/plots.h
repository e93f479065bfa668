// The charts of the evaluation's page, as HTML. eval_page.cc has their style.
#pragma once

#include <string>
#include <string_view>

#include "assay/eval.h"

namespace assay {

// Plots precision by recall, and F1 by confidence: a line for each class, and their mean. `other`, if not
// null, adds its mean. Returns nothing if the classes have no curves.
std::string PlotCurves(const EvalReport& report, std::string_view name, const EvalReport* other,
                       std::string_view other_name);

// Draws the confusion matrix, and lists the commonest mistakes. Of many classes, those in the commonest
// mistakes get a row and a column, and the others share one.
std::string PlotConfusion(const EvalReport& report);

}  // namespace assay
