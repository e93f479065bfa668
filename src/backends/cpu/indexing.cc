#include "kernels/indexing.h"

#include <atomic>

#include "backends/cpu/blocks.h"
#include "base/arithmetic.h"
#include "base/error.h"

namespace assay {

Routine MakeGather(const Step& step, const Machine& machine) {
  std::vector<View> views = step.inputs;
  views.insert(views.begin(), step.output);
  const Blocks blocks(Coalesced(views), Cut::kAnywhere, machine.threads);
  const auto run = [blocks, &step](const Workspace& workspace) {
    const std::vector<IndexedAxis>& axes = std::get<GatherOp>(step.operation).axes;
    std::atomic<bool> has_failed = false;
    blocks.ForEach(workspace, [&](const Block& block) {
      const std::array indices = {block.Input(2), block.Input(3)};
      if (!GatherElements(axes, block.extent, block.Input(1), std::span(indices).first(axes.size()),
                          block.Output(0)))
        has_failed = true;
    });
    if (!has_failed) return;
    const std::string other = axes.size() > 1 ? Format(" or {}", axes[1].length) : "";
    ThrowInvalid("'{}' was given an index outside its axis of length {}{}: check the model's integer inputs",
                 step.name, axes[0].length, other);
  };
  return {.description = "Gather", .run = run};
}

Routine MakeTopK(const Step& step, const Machine& machine) {
  const Ranking ranking = std::get<TopKOp>(step.operation).ranking;
  const int64_t count = step.output.shape().back();
  const int64_t room = RoundUp(2 * count * int64_t{sizeof(uint64_t) / sizeof(float)}, kLine);
  const Blocks blocks(LineViews(step), Cut::kKeepRowsWhole, machine.threads);
  const auto run = [=](const Workspace& workspace) {
    blocks.ForEach(workspace, [&](const Block& block) {
      RankRows(ranking, count, block.extent, block.Input(0),
               reinterpret_cast<uint64_t*>(workspace.scratch + (block.worker * room)), block.Output(1));
    });
  };
  return {.description = "TopK", .scratch_size = room * machine.threads, .run = run};
}

Routine MakeCumSum(const Step& step, const Machine& machine) {
  const bool exclusive = std::get<CumSumOp>(step.operation).exclusive;
  const Blocks blocks(LineViews(step), Cut::kKeepRowsWhole, machine.threads);
  const auto run = [=](const Workspace& workspace) {
    blocks.ForEach(workspace, [&](const Block& block) {
      AccumulateRows(exclusive, block.extent, block.Input(0), block.Output(1));
    });
  };
  return {.description = "CumSum", .run = run};
}

}  // namespace assay
