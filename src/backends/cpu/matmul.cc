// Multiplies two computed matrices, as in attention. Each task packs its own panel of the right side.

#include "backends/cpu/blocks.h"
#include "kernels/elementwise.h"
#include "kernels/multiply.h"
#include "kernels/panels.h"

namespace assay {

Routine MakeMatMul(const Step& step, const Machine& machine) {
  const Shape& shape = step.output.shape();
  const int64_t rows = shape[shape.size() - 2];
  const auto depth = static_cast<int>(step.inputs[0].shape().back());
  const Panels panels(static_cast<int>(shape.back()), machine.unit);
  const int64_t packings = ElementCount(shape) / (rows * shape.back()) * panels.count();
  // Rows are shared out only where there would be too few tasks, since each share packs the panel again.
  constexpr int64_t kFewestRows = 48;
  const int64_t share =
      std::max(kFewestRows, DivideUp(rows, DivideUp(int64_t{2} * machine.threads, packings)));
  const int64_t shares = DivideUp(rows, share);
  const int64_t panel_size = RoundUp(int64_t{depth} * panels.Width(0), kLine);

  const auto run = [=, &step](const Workspace& workspace) {
    workspace.team.ForEach(packings * shares, [&](int64_t task, int worker) {
      const int64_t first_row = task % shares * share;
      const auto panel = static_cast<int>(task / shares % panels.count());
      const int64_t matrix = task / shares / panels.count();
      const auto left = MatrixAt<const float>(workspace, step.inputs[0], matrix);
      auto right = MatrixAt<const float>(workspace, step.inputs[1], matrix);
      const auto result = MatrixAt<float>(workspace, step.output, matrix);

      // Whatever lies in the panel's padding only reaches lanes that are never stored.
      float* packed = workspace.scratch + (worker * panel_size);
      right.data += panels.First(panel) * right.column_stride;
      CopyMatrix({depth, panels.Columns(panel)}, right, {packed, panels.Width(panel)});
      Multiply({.extent = {std::min(share, rows - first_row), panels.Columns(panel)},
                .depth = depth,
                .left = {left.Row(first_row), left.row_stride},
                .panel = packed,
                .result = {result.Row(first_row) + panels.First(panel), result.row_stride}});
    });
  };
  return {.description = "MatMul", .scratch_size = panel_size * machine.threads, .run = run};
}

}  // namespace assay
