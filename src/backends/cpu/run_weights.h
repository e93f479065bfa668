// A layer's weights, packed for the kernels that take a RunMatmul.
#pragma once

#include "backends/cpu/conv.h"
#include "kernels/panels.h"

namespace assay {

// The order in which a layer sums its inputs. A segment is a part of the window that lies in one piece of
// memory: a row of taps or, if they are dilated, one tap.
struct SumOrder {
  SumOrder(const ConvOp& conv, ConvAlgorithm algorithm);

  bool is_bf16;
  int element_bytes;  // 2 for BF16, and for widened integers.
  int run_bytes;
  int64_t pixel_bytes;  // A pixel's channels, and padding.
  int taps_in_segment;
  int64_t segment_bytes;  // Padded to whole runs of the vector kernels.
  int64_t bytes;          // Of all the segments, padded to whole runs.
};

struct RunWeights {
  struct Panel {
    const std::byte* weights = nullptr;
    size_t run_list = 0;
    int run_words = 2;
  };

  std::vector<Panel> panels;
  // The RunMatmul::offsets, in bytes along the SumOrder. Neighbouring panels with the same runs share a list.
  std::vector<std::vector<int32_t>> run_lists;
  std::vector<int32_t> sums;  // Of each output channel's integers. Padded, as the panels are.
};

const RunWeights& PackRunWeights(const ConvOp& conv, const SumOrder& order, const Panels& panels,
                                 WeightCache& cache);

// Returns a key for the layer's integers, without their scales or the bias. So input sizes that were
// calibrated apart still share their packed weights.
std::string KeyOfIntegers(const ConvOp& conv);

// The layer's part of a Requantization, padded with zeros.
struct ChannelTerms {
  ChannelTerms(const ConvOp& conv, bool is_scaled, int padded_channels);

  std::vector<float> scales;
  std::vector<float> bias;
};

}  // namespace assay
