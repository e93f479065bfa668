// Pooling and resizing. Each call writes row `y` of the output.
#pragma once

#include <span>

#include "kernels/views.h"

namespace assay {

// Padding is never the largest value, and counts towards an average only for kAverageWithPadding.
void PoolRow(PoolKind kind, const Window& window, const ImageView<const float>& input, int y,
             const ImageView<float>& output);

// `row` is the tap for output row `y`, and `columns` has a tap for each pixel of that row.
void ResizeRow(const ResizeTap& row, std::span<const ResizeTap> columns, const ImageView<const float>& input,
               int y, const ImageView<float>& output);

}  // namespace assay
