#include <algorithm>

#include "backends/cpu/chain.h"
#include "base/arithmetic.h"

namespace assay {
namespace {

Rows Hull(Rows a, Rows b) {
  return a.count() == 0 ? b : Rows{std::min(a.first, b.first), std::max(a.end, b.end)};
}

// Whether row r of sample n of the view lies within row r of sample n of `whole`, which has its rows one
// after another.
bool HasRowsOf(const Layout& view, const Layout& whole) {
  const auto& [shape, strides, offset] = view;
  const int64_t last = offset + ((shape[1] - 1) * strides[1]) + ((shape[3] - 1) * strides[3]);
  return shape[2] == whole.shape[2] && strides[2] == whole.strides[2] && strides[1] >= 0 && strides[3] >= 0 &&
         last < strides[2] && (shape[0] == 1 || strides[0] == shape[2] * strides[2]);
}

}  // namespace

std::optional<Step> StepByRows(const Step& step) {
  const auto* conv = std::get_if<ConvOp>(&step.operation);
  const WindowAxis* window = VerticalWindow(step);
  const bool is_elementwise = IsElementwise(step) || std::holds_alternative<TableOp>(step.operation);
  if (step.output.layout.rank() != 4 || (window == nullptr && !is_elementwise)) return std::nullopt;
  if (conv != nullptr && (conv->transposed || conv->quantizes_input)) return std::nullopt;
  if (window != nullptr &&
      (window->pad_before < 0 || std::max(window->pad_before, window->pad_after) >= window->Extent()))
    return std::nullopt;
  Step result = step;
  // A linear layer's tokens are the pixels of one row.
  if (conv != nullptr && conv->window == Window{} && step.output.shape()[2] == 1) {
    for (View& input : result.inputs) input.layout = input.layout.Transposed({0, 1, 3, 2});
    result.output.layout = result.output.layout.Transposed({0, 1, 3, 2});
  }
  return result;
}

std::vector<int> CountBufferUses(const Plan& plan) {
  std::vector<int> uses(plan.buffers.size());
  const auto count = [&](const View& view) {
    uses[view.buffer] += plan.buffers[view.buffer].kind == Buffer::kArena ? 1 : 0;
  };
  for (const Step& step : plan.steps) {
    std::ranges::for_each(step.inputs, count);
    count(step.output);
  }
  return uses;
}

ChainRows::ChainRows(std::span<const Step> steps, std::vector<int> tile_sizes, std::span<const int> uses)
    : steps_(steps), tile_sizes_(std::move(tile_sizes)) {
  std::map<int, const Layout*> written;
  std::map<int, int> own_uses;
  const auto use = [&](const View& view) {
    const auto found = written.find(view.buffer);
    if (found == written.end()) return;
    ++own_uses[view.buffer];
    are_rows_aligned_ = are_rows_aligned_ && HasRowsOf(view.layout, *found->second);
  };
  for (const Step& step : steps) {
    std::ranges::for_each(step.inputs, use);
    const bool is_read = std::any_of(&step + 1, steps.data() + steps.size(), [&](const Step& later) {
      return std::ranges::count(later.inputs, step.output.buffer, &View::buffer) > 0;
    });
    if (is_read) written.try_emplace(step.output.buffer, &step.output.layout);
    use(step.output);
    are_rows_aligned_ = are_rows_aligned_ && step.output.shape()[0] == steps[0].output.shape()[0];
  }
  for (const auto& [buffer, count] : own_uses) {
    if (count == uses[buffer]) private_row_sizes_[buffer] = written[buffer]->strides[2];
  }
}

Rows ChainRows::RowsRead(const Step& step, size_t input, Rows written) {
  const WindowAxis* window = input == 0 ? VerticalWindow(step) : nullptr;
  if (window == nullptr) return written;
  const int64_t end = window->Start(static_cast<int>(written.end - 1)) + window->Extent();
  return {std::max(window->Start(static_cast<int>(written.first)), 0),
          std::min(end, step.inputs[0].shape()[2])};
}

// From the last step back, each writes the rows that later steps need, or its share of a buffer that is not
// private.
std::optional<ChainRows::Band> ChainRows::BandOf(int index, int bands) const {
  if (!are_rows_aligned_) return std::nullopt;
  const int64_t unit = std::ranges::max(tile_sizes_);
  const int64_t last_height = steps_.back().output.shape()[2];
  const auto edge = [&](int64_t band) {
    return std::min(DivideUp(last_height, unit) * band / bands * unit, last_height);
  };
  Band band = {std::vector<Rows>(steps_.size())};
  std::map<int, Rows> needed;
  for (size_t i = steps_.size(); i-- > 0;) {
    const Step& step = steps_[i];
    const int buffer = step.output.buffer;
    const int64_t height = step.output.shape()[2];
    const bool is_private = private_row_sizes_.contains(buffer);
    const Rows share = {edge(index) * height / last_height, edge(index + 1) * height / last_height};
    Rows rows = is_private ? needed[buffer] : Hull(needed[buffer], share);
    const int64_t tile = tile_sizes_[i];
    rows = {rows.first / tile * tile, std::min(RoundUp(rows.end, tile), height)};
    if (rows.count() <= 0 || (!is_private && rows != share)) return std::nullopt;
    band.written[i] = rows;
    band.touched[buffer] = Hull(band.touched[buffer], rows);
    for (size_t input = 0; input < step.inputs.size(); ++input) {
      const Rows read = RowsRead(step, input, rows);
      if (read.count() <= 0) return std::nullopt;
      needed[step.inputs[input].buffer] = Hull(needed[step.inputs[input].buffer], read);
    }
  }
  return band;
}

bool ChainRows::Allows(int bands) const {
  for (int index = 0; index < bands; ++index) {
    if (!BandOf(index, bands)) return false;
  }
  return bands > 0;
}

}  // namespace assay
