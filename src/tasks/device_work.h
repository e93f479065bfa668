// A recipe's work as plain data for a back end, and what comes back as a result.
#pragma once

#include "base/picture_work.h"
#include "tasks/recipe.h"

namespace assay {

// `transform` is set as PreparePicture would return it. There is a reduction only for YOLO heads and for
// masks from float scores; other outputs come down whole.
PictureWork DescribeWork(const Recipe& bound, std::span<const TensorInfo> outputs, PictureView picture,
                         const RunOptions& options, Transform& transform);

// From the result of the work's reduction.
Result DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                     const Transform& transform, const RunOptions& options);

}  // namespace assay
