#include "tasks/device_work.h"

#include <algorithm>

#include "base/element_type.h"
#include "base/error.h"
#include "base/layout.h"
#include "tasks/decode.h"
#include "tasks/detect/boxes.h"
#include "tasks/detect/heads.h"
#include "preprocess/prepare.h"
#include "tasks/scores.h"
#include "tasks/segment/masks.h"

namespace assay {
namespace {

// These two heads' rows stand alone. YOLOX's need their place in the grid.
std::optional<AnchorFilter> FilterFor(const Recipe& bound, const TensorInfo& output, float confidence) {
  if (bound.head != Head::kYoloV8 && bound.head != Head::kYoloV5) return std::nullopt;
  if (bound.outputs.at(output.name).values != Values::kProbabilities) return std::nullopt;
  const bool fields_first = HasFieldsFirst(bound, output.name);
  const auto fields = static_cast<int>(output.shape[fields_first ? 1 : 2]);
  return AnchorFilter{.anchors = static_cast<int>(output.shape[fields_first ? 2 : 1]),
                      .fields = fields,
                      .has_fields_first = fields_first,
                      .first_score = kBoxFields,
                      .scores = bound.head == Head::kYoloV5 ? 1 : fields - kBoxFields,
                      .threshold = confidence};
}

}  // namespace

PictureWork DescribeWork(const Recipe& bound, std::span<const TensorInfo> outputs, PictureView picture,
                         const RunOptions& options, Transform& transform) {
  PictureWork work = {DescribePreparation(picture, bound.inputs.begin()->second, transform)};
  if (bound.outputs.size() != 1) return work;
  const auto& [name, recipe] = *bound.outputs.begin();
  const auto output = std::ranges::find(outputs, name, &TensorInfo::name);
  work.output = output - outputs.begin();
  if (!IsFloat(output->type) || output->shape.size() < 3 ||
      std::count(output->shape.begin() + 1, output->shape.end(), kOpen) > 0)
    return work;

  if (bound.task == Task::kDetect) {
    if (const auto filter = FilterFor(bound, *output, options.confidence.value_or(bound.confidence)))
      work.reduction = *filter;
  } else if (bound.task == Task::kSegment && recipe.values != Values::kIndices) {
    work.reduction = DescribeMask(bound, output->shape, transform, options.confidence);
  }
  return work;
}

Result DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                     const Transform& transform, const RunOptions& options) {
  const std::string& name = bound.outputs.begin()->first;
  Result result = {.task = bound.task, .transform = transform};
  if (const auto* choice = std::get_if<MaskChoice>(&work.reduction)) {
    const std::span<const uint8_t> classes = reduced.values<uint8_t>();
    result.mask = {.width = transform.picture_width,
                   .height = transform.picture_height,
                   .class_count = std::max({2, choice->classes, static_cast<int>(bound.labels.size())}),
                   .classes = {classes.begin(), classes.end()}};
    return result;
  }
  if (!AllFinite(reduced.values<float>())) ThrowInvalid("{}", NotFinite(name));
  if (reduced.size() == 0) return result;
  const Layout rows = Layout::Dense({1, reduced.shape()[0], reduced.shape()[1]});
  const Layout head =
      std::get<AnchorFilter>(work.reduction).has_fields_first ? rows.Transposed({0, 2, 1}) : rows;
  result.boxes = DecodeBoxes(bound, {{name, Materialize(reduced, head)}}, transform, options);
  return result;
}

}  // namespace assay
