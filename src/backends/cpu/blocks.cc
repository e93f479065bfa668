#include "backends/cpu/blocks.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace assay {
namespace {

Extent BlockExtent(Extent matrix, int64_t elements, Cut cut) {
  constexpr int64_t kTileColumns = 128;
  if (cut == Cut::kKeepColumnsWhole) return {matrix.rows, RoundUp(DivideUp(elements, matrix.rows), kLine)};
  int64_t columns = matrix.columns;
  if (cut == Cut::kAnywhere) columns = std::min(columns, RoundUp(elements, kLine));
  if (cut == Cut::kIntoTiles)
    columns = std::min(columns, std::max(kTileColumns, RoundUp(elements / matrix.rows, kLine)));
  return {RoundUp(DivideUp(elements, columns), cut == Cut::kIntoTiles ? kLine : 1), columns};
}

}  // namespace

Blocks::Blocks(std::vector<View> views, Cut cut, int threads) : views_(std::move(views)) {
  for (View& view : views_) {
    if (view.layout.rank() == 1) view.layout = view.layout.BroadcastTo({1, view.shape()[0]});
  }
  const Shape& shape = views_[0].shape();
  // Enough to outweigh handing a task to another core, and little enough to share out evenly.
  const int64_t elements = std::clamp<int64_t>(ElementCount(shape) / (int64_t{4} * threads), 4096, 32768);
  const Extent block = BlockExtent({shape[shape.size() - 2], shape.back()}, elements, cut);
  step_.assign(shape.size() - 2, 1);
  step_.insert(step_.end(), {block.rows, block.columns});
  for (size_t axis = 0; axis < shape.size(); ++axis) count_ *= DivideUp(shape[axis], step_[axis]);
}

Block Blocks::At(const Workspace& workspace, int64_t task, int worker) const {
  const Shape& shape = views_[0].shape();
  const size_t last = shape.size() - 1;
  Block block = {.worker = worker};
  for (size_t i = 0; i < views_.size(); ++i) {
    block.operands[i] = {workspace.Data<std::byte>(views_[i]), views_[i].layout.strides[last - 1],
                         views_[i].layout.strides[last]};
  }
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t blocks = DivideUp(shape[axis], step_[axis]);
    const int64_t start = task % blocks * step_[axis];
    task /= blocks;
    for (size_t i = 0; i < views_.size(); ++i)
      block.operands[i].data += start * views_[i].layout.strides[axis] * views_[i].element_bytes();
    if (axis == last) block.extent.columns = std::min(step_[axis], shape[axis] - start);
    if (axis + 1 == last) block.extent.rows = std::min(step_[axis], shape[axis] - start);
  }
  return block;
}

std::vector<View> Coalesced(std::vector<View> views) {
  std::vector<Layout> layouts;
  layouts.reserve(views.size());
  for (const View& view : views) layouts.push_back(view.layout);
  Coalesce(layouts);
  for (size_t i = 0; i < views.size(); ++i) views[i].layout = layouts[i];
  return views;
}

std::vector<View> LineViews(const Step& step) {
  std::vector<View> views = {step.inputs[0], step.output};
  for (View& view : views) view.layout.shape.back() = 1;
  views = Coalesced(views);
  for (View& view : views) view.layout.shape.push_back(step.inputs[0].shape().back());
  views[0].layout.strides.push_back(step.inputs[0].layout.strides.back());
  views[1].layout.strides.push_back(step.output.layout.strides.back());
  return views;
}

}  // namespace assay
