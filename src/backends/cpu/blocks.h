// Cutting strided operands of one shape into matrices, one for each task.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/routine.h"

namespace assay {

struct Block {
  Extent extent;
  std::array<MatrixView<float>, 3> operands;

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
  // The last two axes are the matrix. There are at most three views.
  Blocks(std::vector<View> views, Cut cut, int threads);

  // Calls body(block) for every block, on the workspace's team.
  template <typename Body>
  void ForEach(const Workspace& workspace, const Body& body) const {
    workspace.team.ForEach(count_, [&](int64_t task, int /*worker*/) { body(At(workspace, task)); });
  }

 private:
  Block At(const Workspace& workspace, int64_t task) const;

  std::vector<View> views_;
  Shape step_;  // A block's length along each axis.
  int64_t count_ = 1;
};

// Returns the views in the first view's memory order, merged into as few axes as all the views allow.
std::vector<View> Coalesced(std::vector<View> views);

}  // namespace assay
