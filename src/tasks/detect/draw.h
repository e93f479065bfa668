// Drawing boxes. Better ones go over worse ones.
#pragma once

#include <span>

#include "media/canvas.h"

namespace assay {

// The score of a box that is a label and no result. It is not drawn.
inline constexpr float kNoScore = -1;

// By its track, if it has one, and else by its class.
Rgb ColorOf(const Box& box);
int LineThickness(const Picture& picture);

// Draws each box, upright or rotated, and its trail.
void DrawOutlines(std::span<const Box> boxes, Picture& picture);
void DrawLabels(std::span<const Box> boxes, Picture& picture);

}  // namespace assay
