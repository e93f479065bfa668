// Making a picture small enough to embed in a page.
#pragma once

#include "assay/picture.h"

namespace assay {

// Returns RGB, with blocks of pixels averaged so that neither side exceeds `longest_side`.
Picture ShrinkToFit(PictureView picture, int longest_side);

}  // namespace assay
