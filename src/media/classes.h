// What drawing and writing results share.
#pragma once

#include "assay/result.h"
#include "media/pixels.h"

namespace assay {

// Never black, and far from the colours of neighbouring indices. The first 256 are all different.
Rgb ColorOfClass(int index);

// Throws unless the mask has a class for each of its pixels.
void ValidateMask(const Mask& mask);

}  // namespace assay
