#include <algorithm>
#include <array>

#include "backends/cpu/chain.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/stopwatch.h"

namespace assay {
namespace {

// Returns the step for some rows of one sample. Operand i starts buffer i, and the result the next buffer.
Step StepForRows(Step step, Rows written) {
  const Step whole = step;
  const auto cut = [](View& view, size_t buffer, Rows rows) {
    view.buffer = static_cast<int>(buffer);
    view.layout.shape[0] = 1;
    view.layout.shape[2] = rows.count();
    view.layout.offset = 0;
  };
  for (size_t i = 0; i < step.inputs.size(); ++i)
    cut(step.inputs[i], i, ChainRows::RowsRead(whole, i, written));
  cut(step.output, step.inputs.size(), written);
  if (WindowAxis* window = VerticalWindow(step))
    window->pad_before = std::max(-window->Start(static_cast<int>(written.first)), 0);
  return step;
}

}  // namespace

const Routine& ChainRoutine::RoutineFor(size_t index, Step step, const ConvChoice& choice,
                                        const Machine& machine, WeightCache& weights) {
  const WindowAxis* window = VerticalWindow(step);
  for (Variant& variant : variants_) {
    if (variant.index == index && variant.step.inputs == step.inputs && variant.step.output == step.output &&
        (window == nullptr || *window == *VerticalWindow(variant.step))) {
      return variant.routine;
    }
  }
  Variant& variant = variants_.emplace_back(Variant{index, std::move(step)});
  const Machine one_thread = {machine.unit, 1};
  if (auto* conv = std::get_if<ConvOp>(&variant.step.operation)) {
    variant.routine =
        MakeConv(variant.step, choice.share == Share::kPixels ? choice : ConvChoice{choice.algorithm},
                 one_thread, weights);
    ForgetWeights(*conv);
  } else {
    variant.routine = MakeRoutine(variant.step, one_thread, weights);
  }
  worker_scratch_ = std::max(worker_scratch_, RoundUp(variant.routine.scratch_size, kLine));
  return variant.routine;
}

std::unique_ptr<ChainRoutine> ChainRoutine::Make(Plan& plan, const Chain& chain,
                                                 std::span<const ConvChoice> choices, const Machine& machine,
                                                 WeightCache& weights) {
  std::vector<Step> steps;
  std::vector<int> tile_sizes;
  for (size_t i = chain.first; i < chain.end; ++i) {
    steps.push_back(StepByRows(plan.steps[i]).value());
    tile_sizes.push_back(TileSizeOf(choices[i].algorithm));
  }
  const ChainRows rows(steps, tile_sizes, CountBufferUses(plan));
  if (!rows.Allows(chain.bands)) return nullptr;
  std::vector<ChainRows::Band> bands;
  bands.reserve(chain.bands);
  for (int index = 0; index < chain.bands; ++index) bands.push_back(rows.BandOf(index, chain.bands).value());
  std::map<int, int64_t> band_sizes;
  for (const auto& [buffer, row_size] : rows.private_row_sizes()) {
    for (const ChainRows::Band& band : bands)
      band_sizes[buffer] =
          std::max(band_sizes[buffer], RoundUp(band.touched.at(buffer).count() * row_size, kAlignment));
    plan.buffers[buffer].size = band_sizes[buffer] * machine.threads;
  }

  auto result = std::make_unique<ChainRoutine>();
  result->threads_ = machine.threads;
  result->samples_ = steps[0].output.shape()[0];
  for (const ChainRows::Band& band : bands) {
    const auto origin_of = [&](const View& view, int64_t row) -> Origin {
      const auto& [shape, strides, offset] = view.layout;
      const int64_t bytes = view.element_bytes();
      if (!band_sizes.contains(view.buffer))
        return {view.buffer, (offset + (row * strides[2])) * bytes, strides[0] * bytes, 0};
      return {view.buffer, (offset + ((row - band.touched.at(view.buffer).first) * strides[2])) * bytes, 0,
              band_sizes[view.buffer] * bytes};
    };
    std::vector<Piece>& pieces = result->bands_.emplace_back(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) {
      const Rows written = band.written[i];
      pieces[i].routine =
          &result->RoutineFor(i, StepForRows(steps[i], written), choices[chain.first + i], machine, weights);
      for (size_t input = 0; input < steps[i].inputs.size(); ++input)
        pieces[i].origins.push_back(
            origin_of(steps[i].inputs[input], ChainRows::RowsRead(steps[i], input, written).first));
      pieces[i].origins.push_back(origin_of(steps[i].output, written.first));
    }
  }
  for (const Piece& piece : result->bands_[0])
    result->descriptions_.push_back(Format("{} in {} bands", piece.routine->description, chain.bands));
  return result;
}

void ChainRoutine::Run(const Workspace& workspace, std::span<double> busy) const {
  workspace.team.ForEach(samples_ * std::ssize(bands_), [&](int64_t task, int worker) {
    const int64_t sample = task / std::ssize(bands_);
    Team team(alone_);
    std::array<std::byte*, 4> operands = {};
    const Workspace own = {team, operands, workspace.scratch + (worker * worker_scratch_)};
    for (size_t step = 0; const Piece& piece : bands_[task % std::ssize(bands_)]) {
      std::ranges::transform(piece.origins, operands.begin(), [&](const Origin& origin) {
        return workspace.buffers[origin.buffer] + origin.offset + (sample * origin.sample_stride) +
               (worker * origin.worker_stride);
      });
      if (busy.empty()) {
        piece.routine->run(own);
        continue;
      }
      const Stopwatch stopwatch;
      piece.routine->run(own);
      busy[(worker * length()) + step++] += stopwatch.milliseconds();
    }
  });
}

}  // namespace assay
