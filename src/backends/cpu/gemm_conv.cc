// Convolution as a matmul: a row for each output pixel, read in place.
#include <algorithm>

#include "backends/cpu/conv.h"
#include "backends/cpu/pixel_runs.h"
#include "backends/cpu/tap_table.h"
#include "base/error.h"
#include "kernels/multiply.h"
#include "kernels/panels.h"

namespace assay {
namespace {

bool IsPointwise(const ConvPart& part) {
  const auto is_plain = [](const WindowAxis& axis) { return axis.size == 1 && axis.pad_before == 0; };
  const Shape& input = part.input.shape();
  const Shape& output = part.output.shape();
  return is_plain(part.window.y) && is_plain(part.window.x) &&
         part.window.y.stride * part.window.x.stride == 1 && input[2] == output[2] && input[3] == output[3];
}

// One panel of one vector, and then the bias. Each group's weights are a block on the diagonal, among zeros.
const float* PackedGroups(const ConvLayer& layer, const ConvPart& part, int lanes) {
  const Shape& shape = part.weights.shape;
  const int64_t inputs = part.input.shape()[1];
  const int64_t size = part.window.Taps() * inputs * lanes;
  return layer.Packed(
      Format("groups {} {} {}", layer.op.groups, part.first_channel, part.groups), size + lanes,
      [&](Tensor& packed) {
        for (int group = 0; group < part.groups; ++group) {
          CopyElements(layer.op.weights, part.weights.Sliced(0, group * shape[0], shape[0]), packed,
                       {shape,
                        {1, lanes, shape[3] * inputs * lanes, inputs * lanes},
                        group * (shape[0] + (shape[1] * lanes))});
        }
        std::ranges::copy(layer.op.bias.values<float>().subspan(part.first_channel, part.output.shape()[1]),
                          &packed.values<float>()[size]);
      });
}

class GemmPart {
 public:
  // `tasks_wanted` is how many this part needs to give every thread a few.
  GemmPart(const ConvLayer& layer, const ConvPart& part, const ConvChoice& choice, const Machine& machine,
           int64_t tasks_wanted)
      : part_(part),
        table_(part),
        panels_(static_cast<int>(part.output.shape()[1]), machine.unit),
        depth_(int64_t{table_.segments()} * table_.depth()),
        packed_(part.groups > 1 ? PackedGroups(layer, part, machine.unit.lanes)
                                : layer.PackedPanels(part.weights.Transposed(ChannelsLast(4)),
                                                     part.first_channel, panels_)),
        input_(RunsOf(part.input.layout)),
        output_(RunsOf(part.output.layout)),
        residual_(RunsOf(part.residual.layout)),
        run_length_(std::min(output_.length, residual_.length)),
        is_direct_(IsPointwise(part) && input_.length >= run_length_) {
    CutIntoTasks(choice, machine.threads, tasks_wanted);
  }

  int64_t tasks() const { return blocks_ * (by_panel_ ? panels_.count() : 1); }
  int64_t scratch_size() const {
    return is_direct_ ? 0 : table_.ScratchSize(DivideUp(run_length_, blocks_in_run_));
  }

  void Run(const ConvLayer& layer, const Workspace& workspace, int64_t task, float* scratch) const {
    const int64_t block = task % blocks_;
    const auto edge = [&](int64_t index) { return index * run_length_ / blocks_in_run_; };
    const int64_t first = edge(block);
    const int64_t pixels = edge(block + 1) - first;
    const auto output = PixelsFrom<float>(workspace, part_.output, first, output_.stride);
    const auto residual = PixelsFrom<const float>(workspace, part_.residual, first, residual_.stride);

    Matmul matmul = {.depth = table_.depth(),
                     .segments = table_.segments(),
                     .adds_last = layer.added == Residual::kAfterActivation,
                     .activation = layer.activation,
                     .prefetch = prefetch_,
                     .prefetch_left = is_direct_,
                     .prefetch_result = true};
    if (is_direct_) {
      matmul.left = PixelsFrom<const float>(workspace, part_.input, first, input_.stride);
    } else {
      matmul.table = table_.Build(workspace, first, pixels, scratch);
    }
    const auto first_panel = static_cast<int>(task / blocks_);
    for (int panel = first_panel; panel < (by_panel_ ? first_panel + 1 : panels_.count()); ++panel) {
      const int column = panels_.First(panel);
      matmul.extent = {pixels, panels_.Columns(panel)};
      matmul.panel = packed_ + panels_.Offset(panel, depth_);
      matmul.bias = packed_ + (depth_ * panels_.padded_columns()) + column;
      matmul.result = {output.data + column, output.row_stride};
      if (layer.added != Residual::kNone) matmul.addend = {residual.data + column, residual.row_stride};
      Multiply(matmul);
      matmul.prefetch_left = false;
      layer.Finish(matmul.extent, matmul.result, {residual.data + column, residual.row_stride});
    }
  }

 private:
  // Threads share out whichever is larger, the pixels or the weights, and each reads all of the other.
  void CutIntoTasks(const ConvChoice& choice, int threads, int64_t tasks_wanted) {
    const int64_t pixels = ElementCount(part_.output.shape()) / part_.output.shape()[1];
    const int64_t runs = pixels / run_length_;
    const auto weight_bytes = static_cast<int64_t>(depth_ * panels_.padded_columns() * sizeof(float));
    const auto input_bytes = static_cast<int64_t>(ElementCount(part_.input.shape()) * sizeof(float));
    by_panel_ = panels_.count() > 1 && (weight_bytes > input_bytes || pixels < 12 * tasks_wanted);
    if (choice.share == Share::kPixels || choice.share == Share::kWeights)
      by_panel_ = choice.share == Share::kWeights;

    // A block's input stays cached across the panels. Weights that miss the cache need larger blocks.
    const bool are_weights_far = weight_bytes > NearCacheBytes() / 2;
    int64_t most = are_weights_far || by_panel_ ? 240 : 96;
    const int64_t shares = by_panel_ ? DivideUp<int64_t>(tasks_wanted / 2, panels_.count()) : tasks_wanted;
    most = std::clamp<int64_t>(DivideUp(pixels, std::max<int64_t>(shares, 1)), 12, most);
    blocks_in_run_ = DivideUp(run_length_, choice.block > 0 ? choice.block : most);
    if (runs == 1 && !by_panel_) blocks_in_run_ = std::min(RoundUp(blocks_in_run_, threads), run_length_);
    blocks_ = runs * blocks_in_run_;
    prefetch_ = are_weights_far || by_panel_;
  }

  ConvPart part_;
  TapTable table_;
  Panels panels_;
  int64_t depth_;
  const float* packed_;
  Runs input_;
  Runs output_;
  Runs residual_;
  int64_t run_length_;
  bool is_direct_;  // The input's pixels are the rows, so no table is needed.
  bool by_panel_ = false;
  bool prefetch_ = false;
  int64_t blocks_in_run_ = 1;
  int64_t blocks_ = 1;
};

}  // namespace

Routine MakeGemmConv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine) {
  const std::vector<ConvPart> pieces = PartsOf(layer, machine.unit.lanes);
  const int64_t tasks_wanted =
      DivideUp<int64_t>(machine.threads == 1 ? 1 : 4 * machine.threads, std::ssize(pieces));
  std::vector<GemmPart> parts;
  int64_t most_tasks = 0;
  int64_t scratch_size = 0;
  for (const ConvPart& piece : pieces) {
    const GemmPart& part = parts.emplace_back(layer, piece, choice, machine, tasks_wanted);
    most_tasks = std::max(most_tasks, part.tasks());
    scratch_size = std::max(scratch_size, part.scratch_size());
  }
  // The parts take turns, since they read the same pixels.
  const auto run = [=](const Workspace& workspace) {
    workspace.team.ForEach(most_tasks * std::ssize(parts), [&](int64_t task, int worker) {
      const GemmPart& part = parts[task % std::ssize(parts)];
      const int64_t own = task / std::ssize(parts);
      if (own < part.tasks()) part.Run(layer, workspace, own, workspace.scratch + (worker * scratch_size));
    });
  };
  return {.description = "gemm", .scratch_size = scratch_size * machine.threads, .run = run};
}

}  // namespace assay
