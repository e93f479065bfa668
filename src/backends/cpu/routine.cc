#include "backends/cpu/routine.h"

#include <algorithm>

#include "backends/cpu/blocks.h"
#include "backends/cpu/conv.h"
#include "backends/cpu/converted_operands.h"
#include "base/error.h"
#include "kernels/elementwise.h"
#include "kernels/grid_sample.h"
#include "kernels/reduce.h"
#include "kernels/resample.h"

namespace assay {
namespace {

void SwapAxes(std::vector<View>& views, int a, int b) {
  for (View& view : views) {
    std::swap(view.layout.shape[a], view.layout.shape[b]);
    std::swap(view.layout.strides[a], view.layout.strides[b]);
  }
}

// For a step that works along its last axis: the input, then the output, as matrices for that kernel.
struct Lines {
  Over over;
  Blocks blocks;
};

Lines LinesOf(const Step& step, int threads) {
  std::vector<View> views = LineViews(step);
  if (views[0].layout.IsContiguousAlong(views[0].layout.rank() - 1))
    return {Over::kEachRow, Blocks(views, Cut::kKeepRowsWhole, threads)};
  SwapAxes(views, views[0].layout.rank() - 2, views[0].layout.rank() - 1);
  return {Over::kEachColumn, Blocks(views, Cut::kKeepColumnsWhole, threads)};
}

struct Maker {
  const Step& step;
  const Machine& machine;
  WeightCache& weights;

  Routine operator()(const ConvOp& /*conv*/) const {
    return MakeConv(step, {ChooseAlgorithm(step, machine)}, machine, weights);
  }

  Routine operator()(const TableOp& /*table*/) const { return MakeByteRoutine(step, machine).value(); }
  Routine operator()(const MatMulOp& /*matmul*/) const { return MakeMatMul(step, machine); }

  Routine operator()(const AttentionOp& /*attention*/) const { return MakeAttention(step, machine); }
  Routine operator()(const GatherOp& /*gather*/) const { return MakeGather(step, machine); }
  Routine operator()(const TopKOp& /*top*/) const { return MakeTopK(step, machine); }
  Routine operator()(const CumSumOp& /*sum*/) const { return MakeCumSum(step, machine); }

  Routine operator()(const GridSampleOp& grid_sample) const {
    // Deformable attention has a few points for each of many queries, so a task takes a line of the longer
    // axis.
    const AxisOrder order =
        step.output.shape()[2] > step.output.shape()[3] ? AxisOrder{0, 1, 3, 2} : RowMajor(4);
    const View result = step.output.With(step.output.layout.Transposed(order));
    const View grid =
        step.inputs[1].With(step.inputs[1].layout.Transposed({0, order[2] - 1, order[3] - 1, 3}));
    const auto run = [=, &step = step](const Workspace& workspace) {
      const int64_t height = result.shape()[2];
      workspace.team.ForEach(result.shape()[0] * height, [&](int64_t task, int /*worker*/) {
        const auto output = workspace.Image<float>(result, task / height);
        SampleGrid(grid_sample.sampling, workspace.Image<const float>(step.inputs[0], task / height),
                   MatrixAt<const float>(workspace, grid, task), output.width,
                   {output.At(static_cast<int>(task % height), 0), output.pixel_stride});
      });
    };
    return {.description = "GridSample", .run = run};
  }

  Routine operator()(const PoolOp& pool) const {
    return {.description = Format("{}Pool {}x{}", pool.kind == PoolKind::kMax ? "Max" : "Average",
                                  pool.window.y.size, pool.window.x.size),
            .run = ByRows<float>(step, [&pool](const auto& input, int y, const auto& output) {
              PoolRow(pool.kind, pool.window, input, y, output);
            })};
  }

  Routine operator()(const ResizeOp& resize) const {
    return {.description = "Resize",
            .run = ByRows<float>(step, [&resize](const auto& input, int y, const auto& output) {
              ResizeRow(resize.rows[y], resize.columns, input, y, output);
            })};
  }

  Routine operator()(const CopyOp& /*copy*/) const {
    std::vector<View> views = Coalesced({step.output, step.inputs[0]});
    const std::vector<int64_t>& strides = views[1].layout.strides;
    const auto contiguous = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
    const int last = views[1].layout.rank() - 1;
    const bool transposes = contiguous < last && strides[last] != 0;
    if (transposes) SwapAxes(views, contiguous, last - 1);
    return {.description = transposes ? "Transpose" : "Copy",
            .run = ByBlocks(
                Blocks(views, transposes ? Cut::kIntoTiles : Cut::kAnywhere, machine.threads),
                [](const Block& block) { CopyMatrix(block.extent, block.Input(1), block.Output(0)); })};
  }

  Routine operator()(const UnaryOp& /*unary*/) const { return MakeElementwise(step, machine); }
  Routine operator()(const BinaryOp& /*binary*/) const { return MakeElementwise(step, machine); }
  Routine operator()(const TernaryOp& /*ternary*/) const { return MakeElementwise(step, machine); }

  Routine operator()(const ReduceOp& reduce) const {
    static constexpr std::array kNames = {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "Variance"};
    const Lines lines = LinesOf(step, machine.threads);
    return {.description = kNames.at(static_cast<size_t>(reduce.kind)),
            .run = ByBlocks(lines.blocks, [&reduce, over = lines.over](const Block& block) {
              Reduce(reduce.kind, over, block.extent, block.Input(0), block.Output(1));
            })};
  }

  Routine operator()(const SoftmaxOp& /*softmax*/) const {
    const Lines lines = LinesOf(step, machine.threads);
    return {.description = "Softmax", .run = ByBlocks(lines.blocks, [over = lines.over](const Block& block) {
                                        Softmax(over, block.extent, block.Input(0), block.Output(1));
                                      })};
  }

  Routine operator()(const NormalizeOp& normalize) const {
    const NormParameters parameters = {normalize.epsilon, normalize.scale.values<float>().data(),
                                       normalize.shift.values<float>().data(), normalize.centres};
    return {.description = normalize.centres ? "LayerNorm" : "RMSNorm",
            .run = ByBlocks(LinesOf(step, machine.threads).blocks, [parameters](const Block& block) {
              NormalizeRows(parameters, block.extent, block.Input(0), block.Output(1));
            })};
  }
};

}  // namespace

Routine MakeRoutine(const Step& step, const Machine& machine, WeightCache& weights) {
  const auto make = [&](const Step& one) { return std::visit(Maker{one, machine, weights}, one.operation); };
  if (!HasByteOperand(step) || std::holds_alternative<ConvOp>(step.operation) || IsElementwise(step))
    return make(step);
  std::optional<Routine> own = MakeByteRoutine(step, machine);
  return own ? std::move(*own) : WithFloatOperands(step, machine, make);
}

}  // namespace assay
