// Gathering by indices, ranking, and running sums. They wait on memory or on branches, so they are not
// vectorised. All views may have any strides.
#pragma once

#include <span>

#include "kernels/views.h"

namespace assay {

// `data` shows the elements at index 0, and `indices` has a matrix for each of the axes. Returns false, with
// the output unfinished, if an index is outside its axis.
bool GatherElements(std::span<const IndexedAxis> axes, Extent extent, MatrixView<const float> data,
                    std::span<const MatrixView<const float>> indices, MatrixView<float> output);

// Writes the indices of the first `count` elements of each row. `candidates` has room for 2 * count.
void RankRows(Ranking ranking, int64_t count, Extent extent, MatrixView<const float> input,
              uint64_t* candidates, MatrixView<float> output);

void AccumulateRows(bool exclusive, Extent extent, MatrixView<const float> input, MatrixView<float> output);

}  // namespace assay
