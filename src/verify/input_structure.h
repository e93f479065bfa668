// What the axes of a model's inputs hold: colours, stacks of frames, and rows that are independent samples.
#pragma once

#include <optional>
#include <vector>

#include "base/layout.h"
#include "verify/bound_model.h"
#include "verify/reference.h"

namespace assay {

// Returns the axis of a picture input's three colours.
std::optional<int> ColorAxis(const Shape& shape);

// As the recipe says or, without one, as its shape and size suggest.
bool IsPictureInput(const BoundModel& model, const std::string& input);

// Returns where each frame lies in the input, oldest first, or nothing unless the input stacks several.
std::vector<Layout> FramesOf(const BoundModel& model, const std::string& input, const Shape& shape);

// Returns inputs with at least `count` rows, no two equal: the samples first, and then generated ones.
NamedTensors DistinctRows(const BoundModel& model, const Samples& samples, int count);

// Returns the name of an output in which one row of a batch affects another, as when the first axis is time,
// or nothing if there is none. Only the reference runs, so the answer is the same for every back end and
// precision. Throws kUnsupported if there is no reference for the model.
std::optional<std::string> FindRowDependence(const BoundModel& model, const Samples& samples,
                                             Reference& reference);

}  // namespace assay
