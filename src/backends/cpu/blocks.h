// Cutting strided operands of one shape into matrices, one for each task.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/routine.h"

namespace assay {

struct Block {
  Extent extent;
  std::array<MatrixView<float>, 4> operands;
  int worker = 0;

  MatrixView<const float> Input(size_t index) const {
    return {operands[index].data, operands[index].row_stride, operands[index].column_stride};
  }
};

enum class Cut : uint8_t {
  kAnywhere,
  kIntoTiles,  // Nearly square blocks, for a transpose.
  kKeepRowsWhole,
  kKeepColumnsWhole,
};

class Blocks {
 public:
  // The last two axes are the matrix. There are at most four views.
  Blocks(std::vector<View> views, Cut cut, int threads);

  // Calls body(block) for every block, on the workspace's team.
  template <typename Body>
  void ForEach(const Workspace& workspace, const Body& body) const {
    workspace.team.ForEach(count_, [&](int64_t task, int worker) { body(At(workspace, task, worker)); });
  }

 private:
  Block At(const Workspace& workspace, int64_t task, int worker) const;

  std::vector<View> views_;
  Shape step_;  // A block's length along each axis.
  int64_t count_ = 1;
};

// Returns the views in the first view's memory order, merged into as few axes as all the views allow.
std::vector<View> Coalesced(std::vector<View> views);

// For a step that works along its last axis. Returns the input, then the output, with the other axes
// coalesced. Both have the input's shape.
std::vector<View> LineViews(const Step& step);

// Returns matrix number `index`, counting through the leading axes.
template <typename T>
MatrixView<T> MatrixAt(const Workspace& workspace, const View& view, int64_t index) {
  const auto& [shape, strides, offset] = view.layout;
  T* data = workspace.Data(view);
  for (size_t axis = shape.size() - 2; axis-- > 0; index /= shape[axis])
    data += index % shape[axis] * strides[axis];
  return {data, strides[shape.size() - 2], strides.back()};
}

}  // namespace assay
