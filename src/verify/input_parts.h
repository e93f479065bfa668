// What the shapes of a model's inputs show: colours, and stacks of frames.
#pragma once

#include <optional>
#include <vector>

#include "base/layout.h"
#include "verify/bound_model.h"

namespace assay {

// The axis of a picture input's three colours.
std::optional<int> ColorAxis(const Shape& shape);

// As the recipe says or, without one, as its shape and size suggest.
bool IsPictureInput(const BoundModel& model, const std::string& input);

// Where each frame lies in the input, oldest first. Empty unless it stacks several.
std::vector<Layout> FramesOf(const BoundModel& model, const std::string& input, const Shape& shape);

}  // namespace assay
