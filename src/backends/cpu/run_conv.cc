// Convolution in INT8 or BF16, on vectors or on AMX's tiles: a matmul with a row for each output pixel, and
// then Requantize, one panel at a time while the sums are in the nearest cache.
#include <algorithm>
#include <cstring>

#include "backends/cpu/conv.h"
#include "backends/cpu/padded_input.h"
#include "backends/cpu/pixel_runs.h"
#include "kernels/amx.h"
#include "kernels/multiply_bf16.h"
#include "kernels/multiply_int8.h"

namespace assay {
namespace {

constexpr int64_t kMostBlock = 384;

class RunConv {
 public:
  RunConv(const Step& step, const ConvChoice& choice, const Machine& machine, WeightCache& cache)
      : step_(step),
        op_(std::get<ConvOp>(step.operation)),
        residual_(op_.epilogue.residual == Residual::kNone ? step.output : step.inputs[1]),
        uses_tiles_(UsesTiles(choice.algorithm)),
        order_(op_, choice.algorithm),
        input_(step, order_),
        panels_(static_cast<int>(step.output.shape()[1]),
                uses_tiles_ ? VectorUnit{.lanes = kAmxColumns, .panel = 2 * kAmxColumns} : machine.unit),
        weights_(PackRunWeights(op_, order_, panels_, cache)),
        terms_(op_, !order_.is_bf16, panels_.padded_columns()),
        offsets_(weights_.run_lists),
        output_runs_(RunsOf(step.output.layout)),
        residual_runs_(RunsOf(residual_.layout)),
        run_length_(std::min(output_runs_.length, residual_runs_.length)) {
    for (std::vector<int32_t>& list : offsets_) {
      for (int32_t& offset : list) offset = uses_tiles_ ? offset : input_.OffsetOf(offset);
    }
    CutIntoTasks(choice, machine.threads);
    const int64_t rows = RoundUp(DivideUp(run_length_, blocks_in_run_), kAmxRows);
    sums_size_ = rows * panels_.Width(0);
    worker_size_ = sums_size_ + (uses_tiles_ ? rows * order_.bytes / 4 : 0);
  }

  int64_t ScratchSize(int threads) const { return input_.scratch_size() + (threads * worker_size_); }

  void Run(const Workspace& workspace) const {
    input_.Fill(workspace);
    workspace.team.ForEach(
        blocks_ * DivideUp(panels_.count(), panels_in_task_), [&](int64_t task, int worker) {
          RunTask(workspace, task, workspace.scratch + input_.scratch_size() + (worker * worker_size_));
        });
  }

 private:
  // Threads that share out the weights take whole cache lines of an 8-bit result.
  void CutIntoTasks(const ConvChoice& choice, int threads) {
    const Shape& shape = step_.output.shape();
    const int64_t pixels = ElementCount(shape) / shape[1];
    const bool has_more_weights = shape[1] * op_.window.Taps() > 2 * pixels && panels_.count() > 1;
    const bool by_panel =
        choice.share == Share::kWeights || (choice.share == Share::kByEstimate && has_more_weights);
    const int in_line = std::min(DivideUp(64, panels_.Width(0)), DivideUp(panels_.count(), threads));
    panels_in_task_ = by_panel ? in_line : panels_.count();
    const int64_t usual = by_panel ? kMostBlock : 96;
    blocks_in_run_ = DivideUp(run_length_, std::min(choice.block > 0 ? choice.block : usual, kMostBlock));
    if (!by_panel) blocks_in_run_ = std::min(RoundUp(blocks_in_run_, threads), run_length_);
    blocks_ = pixels / run_length_ * blocks_in_run_;
  }

  // A tile's rows must be evenly spaced, so each window is copied. Returns the rows, padded to whole tiles.
  std::span<const uint8_t*> Gathered(std::span<const uint8_t*> rows, uint8_t* copies) const {
    const std::span padded(rows.data(), RoundUp(rows.size(), kAmxRows));
    const int64_t used = op_.window.Taps() / order_.taps_in_segment * order_.segment_bytes;
    for (size_t row = 0; row < padded.size(); ++row, copies += order_.bytes) {
      const int64_t filled = row < rows.size() ? used : 0;
      for (int64_t byte = 0; byte < filled; byte += order_.segment_bytes)
        std::memcpy(copies + byte, rows[row] + input_.OffsetOf(byte), order_.segment_bytes);
      std::memset(copies + filled, 0, order_.bytes - filled);
      padded[row] = copies;
    }
    return padded;
  }

  void RunTask(const Workspace& workspace, int64_t task, float* scratch) const {
    const int64_t first = task % blocks_ * run_length_ / blocks_in_run_;
    const int64_t count = (((task % blocks_) + 1) * run_length_ / blocks_in_run_) - first;
    std::array<const uint8_t*, kMostBlock> corners;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::span<const uint8_t*> rows = std::span(corners).first(count);
    input_.FindWindows(workspace, first, rows);
    std::optional<AmxTiles> tiles;
    if (uses_tiles_) {
      rows = Gathered(rows, reinterpret_cast<uint8_t*>(scratch + sums_size_));
      tiles.emplace();
    }
    const QuantParams quant = order_.is_bf16 ? QuantParams() : workspace.QuantOf(step_.inputs[0]);
    const StoredMatrix result = StoredPixelsFrom(workspace, step_.output, first, output_runs_.stride);
    const StoredMatrix residual = StoredPixelsFrom(workspace, residual_, first, residual_runs_.stride);
    const int first_panel = static_cast<int>(task / blocks_) * panels_in_task_;
    for (int panel = first_panel; panel < std::min(first_panel + panels_in_task_, panels_.count()); ++panel) {
      const int column = panels_.First(panel);
      const RunMatmul matmul = {.rows = rows,
                                .offsets = offsets_[weights_.panels[panel].run_list],
                                .run_words = weights_.panels[panel].run_words,
                                .width = panels_.Width(panel),
                                .panel = weights_.panels[panel].weights,
                                .weight_sums = &weights_.sums[column],
                                .zero = quant.zero,
                                .sums = reinterpret_cast<RawSum*>(scratch)};
      if (tiles) {
        order_.is_bf16 ? tiles->MultiplyBf16(matmul) : tiles->MultiplyInt8(matmul);
      } else {
        (order_.is_bf16 ? MultiplyBf16 : order_.element_bytes == 2 ? MultiplyInt16 : MultiplyInt8)(matmul);
      }
      Requantize({.extent = {count, panels_.Columns(panel)},
                  .sums = {matmul.sums, matmul.width},
                  .scales = order_.is_bf16 ? nullptr : &terms_.scales[column],
                  .bias = &terms_.bias[column],
                  .input_scale = quant.scale,
                  .epilogue = op_.epilogue,
                  .residual = residual.From(0, column),
                  .result = result.From(0, column)});
    }
  }

  const Step& step_;
  const ConvOp& op_;
  const View& residual_;  // The same as the output if the layer has no residual.
  bool uses_tiles_;
  SumOrder order_;
  PaddedInput input_;
  Panels panels_;
  const RunWeights& weights_;
  ChannelTerms terms_;
  std::vector<std::vector<int32_t>> offsets_;  // For each of the weights' run lists.
  Runs output_runs_;
  Runs residual_runs_;
  int64_t run_length_;
  int panels_in_task_ = 1;
  int64_t blocks_in_run_ = 1;
  int64_t blocks_ = 1;
  int64_t sums_size_ = 0;  // These two count floats.
  int64_t worker_size_ = 0;
};

}  // namespace

Routine MakeRunConv(const Step& step, const ConvChoice& choice, const Machine& machine,
                    WeightCache& weights) {
  const auto conv = std::make_shared<const RunConv>(step, choice, machine, weights);
  const bool is_bf16 = IsBf16(choice.algorithm);
  std::string description = is_bf16 ? "bf16" : "int8";
  if (UsesTiles(choice.algorithm)) description += " amx";
  if (choice.algorithm == ConvAlgorithm::kInt8Widened) description += " widened";
  return {.description = description,
          .scratch_size = conv->ScratchSize(machine.threads),
          .run = [conv](const Workspace& workspace) { conv->Run(workspace); },
          .type = is_bf16 ? "bfloat16" : "int8"};
}

}  // namespace assay
