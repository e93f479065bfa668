// Drawing results on an RGB picture. Whatever lies outside the picture is left out.
#pragma once

#include <string>

#include "assay/result.h"
#include "media/font.h"
#include "media/pixels.h"

namespace assay {

inline constexpr Rgb kBlack = {0, 0, 0};

// The right and bottom edges are outside.
struct Rectangle {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

// Text and lines grow with the picture, so that they look the same once it is fitted to a screen.
int TextSize(const Picture& picture);

// `opacity` is from 0 to 255.
void Blend(Rgb color, int opacity, uint8_t* pixel);
void Fill(Rectangle area, Rgb color, Picture& picture);

// Draws a smooth line with round ends. A line of no length is a disc.
void DrawLine(Point from, Point to, float thickness, Rgb color, Picture& picture);

// Draws text on a patch of colour, moved left if it would run off the picture. `top` is not negative.
void DrawTag(Font& font, const std::string& text, int left, int top, Rgb color, Picture& picture);

// Never black, and far from the colours of neighbouring indices. The first 256 are all different.
Rgb ColorOfClass(int index);

// From dark blue at 0, through cyan, green and yellow, to dark red at 1.
Rgb ColorOfShare(float share);

// Throws, calling the result `what`, unless it has the picture's size.
void RequireSameSize(std::string_view what, int width, int height, const Picture& picture);

// Throws unless the mask has a class for each of its pixels.
void ValidateMask(const Mask& mask);

}  // namespace assay
