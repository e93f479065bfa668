// What the graph, and what recorded episodes, say of a policy's recipe.
#pragma once

#include "verify/check_context.h"

namespace assay {

// Finds recurrent layers whose state is frozen, dropped or swapped, and states that the recipe does not
// carry.
Findings CheckStateWiring(const BoundModel& model);

// Compares the recipe's actions with the recorded ones, and names another order, start, layout or first row
// if that gives them. Returns nothing if the samples record neither actions nor consecutive histories.
Findings CheckAgainstRecording(CheckContext& context);

}  // namespace assay
