// What the shapes of a model's inputs show: colours, and stacks of frames.
#pragma once

#include <optional>
#include <vector>

#include "base/layout.h"
#include "verify/bound_model.h"

namespace assay {

// Returns the axis of a picture input's three colours.
std::optional<int> ColorAxis(const Shape& shape);

// As the recipe says or, without one, as its shape and size suggest.
bool IsPictureInput(const BoundModel& model, const std::string& input);

// Returns where each frame lies in the input, oldest first, or nothing unless the input stacks several.
std::vector<Layout> FramesOf(const BoundModel& model, const std::string& input, const Shape& shape);

}  // namespace assay
