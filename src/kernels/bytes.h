// The kernels that move and choose the elements of 8-bit tensors, with no arithmetic.
#pragma once

#include <span>

#include "kernels/views.h"

namespace assay {

// These take any strides. They are fast where columns are contiguous, and the first two from three planes
// too.
void WidenBytes(Extent extent, MatrixView<const uint8_t> from, MatrixView<int16_t> to);
void CopyBytes(Extent extent, MatrixView<const uint8_t> from, MatrixView<uint8_t> to);
void LookUpBytes(std::span<const uint8_t, 256> table, Extent extent, MatrixView<const uint8_t> from,
                 MatrixView<uint8_t> to);

// Writes row `y` of the output. Padding is never the largest value.
void MaxPoolBytes(const Window& window, const ImageView<const uint8_t>& input, int y,
                  const ImageView<uint8_t>& output);

}  // namespace assay
