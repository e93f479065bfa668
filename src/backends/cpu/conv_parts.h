// Splits a convolution into plain ones: a part for each group and, if it is transposed, for each phase.
//
// With stride s, the outputs of a transposed convolution that are s apart use the same taps. Each such
// phase is an ordinary convolution that writes every s-th pixel.
#pragma once

#include <vector>

#include "backends/cpu/conv.h"

namespace assay {

struct ConvPart {
  View input;
  View output;
  View residual;
  Window window;   // May have no taps, and negative padding.
  Layout weights;  // A view of the layer's weights: [output channels, input channels, height, width].
  int64_t first_channel = 0;
  int groups = 1;  // If more, the weights are those of the first group alone.
};

// Groups that are narrower than `lanes` output channels are put side by side in one part.
std::vector<ConvPart> PartsOf(const ConvLayer& layer, int lanes);

}  // namespace assay
