#include "verify/input_structure.h"

#include "engine/generate.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// Whether a convolution or a pool reads the input before any Transpose does, so that its channels come first.
bool IsReadChannelsFirst(const Graph& graph, ValueId input) {
  const std::set<ValueId> reached = ReachedByValue(graph, input);
  for (const Node& node : graph.nodes) {
    if (!reached.contains(node.Input(0))) continue;
    if (node.op == "Transpose") return false;
    if (node.op.find("Conv") != std::string::npos || node.op.ends_with("Pool") || node.op == "Resize")
      return true;
  }
  return false;
}

}  // namespace

std::optional<int> ColorAxis(const Shape& shape) {
  const int rank = static_cast<int>(shape.size());
  if (rank < 4) return std::nullopt;
  for (const int axis : {rank - 3, rank - 1, 1}) {
    if (shape[axis] == 3) return axis;
  }
  return std::nullopt;
}

bool IsPictureInput(const BoundModel& model, const std::string& input) {
  constexpr int64_t kLongestHistory = 4096;
  if (model.recipe && !PictureInputs(*model.recipe).empty())
    return FindPictureInput(&*model.recipe, input) != nullptr;
  const Shape& shape = model.fixed.ShapeOf(model.fixed.Find(input));
  return ColorAxis(shape) || (shape.size() >= 4 && ElementCount(shape) > kLongestHistory);
}

std::vector<Layout> FramesOf(const BoundModel& model, const std::string& input, const Shape& shape) {
  constexpr int64_t kMostFrames = 16;  // Video models with more often skip frames on purpose.
  const std::optional<int> height = PictureHeightAxis(shape);
  int axis = 1;
  int64_t length = 1;
  if (shape.size() == 5) {
    if (shape[1] == 3 && shape[2] != 3 && shape[2] != 1 && height == 3) axis = 2;
  } else if (shape.size() == 4 && height) {
    const PictureRecipe* recipe = FindPictureInput(model.recipe_or_null(), input);
    if (*height == 1 && recipe == nullptr && IsReadChannelsFirst(model.fixed, model.fixed.Find(input)))
      return {};
    axis = *height == 1 ? 3 : 1;
    length = recipe == nullptr ? 3 : ChannelsOf(*recipe);
  } else {
    return {};
  }
  const int64_t count = shape[axis] / length;
  std::vector<Layout> frames;
  if (shape[axis] % length != 0 || count < 2 || count > kMostFrames) return frames;
  for (int64_t frame = 0; frame < count; ++frame)
    frames.push_back(Layout::Dense(shape).Sliced(axis, frame * length, length));
  return frames;
}

}  // namespace assay
