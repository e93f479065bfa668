// Cutting strided operands of one shape into matrices, one for each task.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/routine.h"

namespace assay {

struct Block {
  Extent extent;
  std::array<MatrixView<std::byte>, 4> operands;  // The strides count elements.
  int worker = 0;

  template <typename T = float>
  MatrixView<T> Output(size_t index) const {
    const auto [data, row_stride, column_stride] = operands[index];
    return {reinterpret_cast<T*>(data), row_stride, column_stride};
  }
  template <typename T = float>
  MatrixView<const T> Input(size_t index) const {
    return Output<const T>(index);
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

// Returns a routine's `run` that calls row(input, y, output) for each row of a picture of T.
template <typename T, typename Row>
auto ByRows(const Step& step, const Row& row) {
  return [&step, row](const Workspace& workspace) {
    const int64_t height = step.output.shape()[2];
    workspace.team.ForEach(step.output.shape()[0] * height, [&](int64_t task, int /*worker*/) {
      row(workspace.Image<const T>(step.inputs[0], task / height), static_cast<int>(task % height),
          workspace.Image<T>(step.output, task / height));
    });
  };
}

template <typename Body>
auto ByBlocks(const Blocks& blocks, const Body& body) {
  return [blocks, body](const Workspace& workspace) { blocks.ForEach(workspace, body); };
}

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
