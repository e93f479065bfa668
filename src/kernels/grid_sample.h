// Reading a picture at computed positions, as deformable attention and warping do.
#pragma once

#include "kernels/views.h"

namespace assay {

// `grid` has a row of x and y, with any strides, for each of the `count` pixels of `output`. A position that
// is NaN gives NaN.
void SampleGrid(const Sampling& sampling, const ImageView<const float>& input, MatrixView<const float> grid,
                int64_t count, MatrixView<float> output);

}  // namespace assay
