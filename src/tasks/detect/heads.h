// Detectors' heads: their shapes, checking their values, and decoding them into boxes.
//
//   yolov8      [batch, 4 + classes, anchors]   centre, size, class scores; nhwc swaps the last axes
//   yolov5      [batch, anchors, 5 + classes]   centre, size, objectness, class scores
//   yolox       [batch, anchors, 5 + classes]   the same, but offsets from a grid, and log sizes
//   end_to_end  [batch, boxes, 6]               corners, score, class; needs no suppression
//   corners     [batch, anchors, 4] and [batch, anchors, classes]
//   detr        the same two, or both in one   centre and size as fractions, logits; needs no suppression
//   decoded     [batch, boxes, 4], and [batch, boxes] of scores and of labels; needs no suppression
//
// For instances, pose and obb, each row of the first four ends in extra fields.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/result.h"
#include "tasks/detect/detect.h"
#include "tasks/recipe.h"
#include "tasks/scores.h"

namespace assay {

inline constexpr int kBoxFields = 4;

// Settles a head of one output, and checks it. The recipe's input must have its size.
void BindHead(Recipe& recipe, const TensorInfo& output);

// Does only BindHead's checks, for a bound recipe.
void CheckHeadShape(const Recipe& bound, const TensorInfo& output);

constexpr bool HasObjectness(Head head) { return head == Head::kYoloV5 || head == Head::kYoloX; }

void RequireThreeAxes(const TensorInfo& output);

// Returns the defaults of the head's outputs.
OutputRecipe DetectorOutput(Head head);

// Returns the outputs' names. Older YOLOv5 exports also expose the raw grids, with 5 axes, that their first
// output is made from, and those are left out.
std::vector<std::string> OutputsWithoutGrids(std::span<const TensorInfo> outputs);

// Binds the recipe's outputs for the heads that have several, or may have.
void BindSplitHead(Recipe& recipe, std::span<const TensorInfo> outputs);
void CheckSplitHeadShapes(const Recipe& bound, std::span<const TensorInfo> outputs);

// Throws unless the labels and the background suit that many classes.
void CheckClassCount(const Recipe& recipe, const TensorInfo& output, int64_t classes);

// Whether that output's boxes are centres and sizes.
bool HasCenters(const Recipe& bound, const std::string& name);

// Returns what turns a coordinate of the output `name` into the network's pixels, for x and for y.
Point UnitOf(const Recipe& bound, const std::string& name, const Transform& transform);

// Whether the output is [batch, fields, anchors].
bool HasFieldsFirst(const Recipe& recipe, const std::string& name);

// The strides of the feature pyramid that has `cells` places on an input of this size, finest
// first; empty if none of the usual pyramids does.
std::vector<int> PyramidStrides(int64_t cells, Size input);

// Whether a pyramid has that many anchors, at one or at three for each place.
bool IsAnchorCount(int64_t count, Size input);

// One sample of a head's output, as a row of fields for each anchor.
struct AnchorTable {
  const float* data = nullptr;
  int64_t anchors = 0;
  int64_t fields = 0;
  int64_t anchor_step = 0;
  int64_t field_step = 0;

  float at(int64_t anchor, int64_t field) const { return data[anchor * anchor_step + field * field_step]; }
  AnchorTable Fields(int64_t first, int64_t count) const {
    return {data + first * field_step, anchors, count, anchor_step, field_step};
  }
};

// The parts of one sample's outputs, whatever the head. Parts that it lacks have no fields.
struct HeadOutputs {
  AnchorTable boxes;
  AnchorTable objectness;
  AnchorTable scores;
  AnchorTable indices;
  AnchorTable extras;
  std::string boxes_name;
  std::string scores_name;
  std::string indices_name;
};

// The tables point into `outputs`, which must be floats of the shapes that BindHead accepts.
HeadOutputs SplitHead(const Recipe& bound, const NamedTensors& outputs, int64_t sample);

// `outputs` are finite floats, of any number of samples.
std::optional<std::string> CheckDetectorValues(const Recipe& bound, const NamedTensors& outputs);

// Returns the range of every `step`th extra field from `first` on, over all samples.
Range RangeOfExtras(const Recipe& bound, const NamedTensors& outputs, int first, int step);

// What is wrong with a head's class indices, if anything.
std::optional<std::string> CheckClassIndices(const Recipe& bound, const HeadOutputs& head);

// As Ultralytics does it: each anchor's best class if it scores above the confidence, greedy
// suppression within each class, then back to the picture and clipped to it.
std::vector<Detection> DecodeBoxes(const Recipe& bound, const NamedTensors& outputs,
                                   const Transform& transform, const RunOptions& options);

}  // namespace assay
