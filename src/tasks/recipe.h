// The recipe: all that surrounds the network, as data. docs/recipes.md describes every key.
//
// A recipe starts unbound, from a file, a preset or a model's metadata. It may then leave tensors
// unnamed and a detector's head undecided. BindRecipe settles both against one model, and only a
// bound recipe can decode outputs.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/build.h"
#include "assay/result.h"
#include "assay/tensor.h"

namespace assay {

enum class Color { kRgb, kBgr, kGray };
enum class PictureLayout { kNchw, kNhwc };
enum class Fit { kStretch, kLetterbox, kFitHeight, kCenterCrop };
enum class Align { kCenter, kTopLeft };
enum class Filter { kOpenCvLinear, kPillowBilinear, kPillowBicubic };

// How a picture becomes an input: resize, pad or crop, then (pixel / divide_by - mean) / std.
// Per-channel values are in the order of `color`; a grey input uses the first.
struct PictureRecipe {
  Color color = Color::kRgb;
  PictureLayout layout = PictureLayout::kNchw;
  Fit fit = Fit::kStretch;
  Filter filter = Filter::kOpenCvLinear;

  std::array<int, 3> pad = {114, 114, 114};  // In pixel levels, before normalisation.
  Align align = Align::kCenter;              // Where the picture lies in its padding.
  int resize_to = 0;                         // The short side before a crop. 0: just cover the input.
  float divide_by = 255;
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> std = {1, 1, 1};
  std::optional<Size> size;   // The default, where the model leaves height and width open.
  bool across_first = false;  // Whatever the sizes, as Pillow did before version 13.

  bool operator==(const PictureRecipe&) const = default;
};

// kIndices is for a segmentation model that has already chosen each pixel's class.
enum class Values { kLogits, kProbabilities, kIndices };
// Which half of a `corners` head an output is. Every other head has one output, of kWhole.
enum class Role { kWhole, kBoxes, kScores };
enum class Units { kPixels, kFractions };

struct OutputRecipe {
  PictureLayout layout = PictureLayout::kNchw;
  Values values = Values::kLogits;
  float threshold = 0.5F;    // The probability above which a one-channel mask is foreground.
  bool multi_label = false;  // A classifier's classes do not exclude each other: sigmoid, not softmax.
  Role role = Role::kWhole;
  Units units = Units::kPixels;   // Of a detector's boxes.
  std::optional<int> background;  // A detector's class that is never reported.

  bool operator==(const OutputRecipe&) const = default;
};

// kUltralytics stands for whichever of kYoloV8, kYoloV5 and kEndToEnd the model has, until bound.
enum class Head { kUltralytics, kYoloV8, kYoloV5, kYoloX, kEndToEnd, kCorners };

// The name under which an unbound recipe describes the model's only input, or only output.
inline constexpr const char* kSoleTensor = "";

// Where a policy's input comes from at each step.
enum class Feed { kPicture, kTensor, kHistory, kConstant };

// Lists here hold one number for all places, or one for each along the last axis.
struct Normalization {
  std::vector<float> mean = {0};
  std::vector<float> std = {1};

  bool operator==(const Normalization&) const = default;
};

// An input that is no picture.
struct ValueRecipe {
  Feed feed = Feed::kTensor;
  std::vector<float> values;    // A constant's, or a history's resting action.
  Normalization normalization;  // Of a caller's tensor. A history has that of the action.

  bool operator==(const ValueRecipe&) const = default;
};

struct PolicyRecipe {
  // For each camera, the inputs that hold its last frames, oldest first. One input may stack several.
  std::map<std::string, std::vector<std::string>> cameras;
  std::map<std::string, ValueRecipe> values;
  std::string action;           // The output's name.
  Normalization normalization;  // raw action = output * std + mean
  std::vector<float> low;       // Limits on the raw action. Empty for none.
  std::vector<float> high;

  bool operator==(const PolicyRecipe&) const = default;
};

struct Recipe {
  Task task = Task::kTensor;
  std::vector<std::string> labels;  // Empty, or one for each class.
  std::map<std::string, PictureRecipe> inputs;
  std::map<std::string, OutputRecipe> outputs;  // Those that are decoded; a model may have more.

  // For detectors.
  Head head = Head::kUltralytics;
  float confidence = 0.25F;
  float iou = 0.7F;
  int max_boxes = 300;

  PolicyRecipe policy;

  bool operator==(const Recipe&) const = default;
};

// Errors start with "`source_name`:LINE". Only a recipe that is itself a file may name others, such as its
// labels, which are looked for beside it.
Recipe ParseRecipe(std::string_view toml, std::string_view source_name, bool is_file = false);

// TOML that ParseRecipe turns back into an equal recipe. Labels are written out, and must be UTF-8,
// as those from ParseRecipe, ReadLabels and RecipeFromMetadata are.
std::string FormatRecipe(const Recipe& recipe);

// A preset's name means the preset; write "./yolo" for a file of that name.
Recipe LoadRecipe(const std::string& file_or_preset);

inline constexpr const char* kRecipeKey = "assay.recipe";

// The recipe that `assay export` recorded under that key, or that an Ultralytics export describes; nothing
// for any other model. Heads that we cannot decode (segment, pose, obb) give a `tensor` recipe, which still
// prepares pictures.
std::optional<Recipe> RecipeFromMetadata(const std::map<std::string, std::string>& metadata);

// `given` is as LoadRecipe takes it. If it is empty, the model's own recipe is used. The preset "yolo" says
// how to decode, and leaves the classes and the size to that one.
std::optional<Recipe> ChooseRecipe(const std::string& given,
                                   const std::function<std::optional<Recipe>()>& own);

// One label a line; or a list, or a dictionary by class index, as JSON or Python writes it.
std::vector<std::string> ReadLabels(const std::filesystem::path& path);

// Names the recipe's tensors as the model does, settles the head, and checks all that shapes can
// show. The inputs' height and width must be fixed; the batch, and output dimensions that depend on
// the data, may be kOpen. Unless it is a policy, the result has exactly one input. Binding it
// again changes nothing. A wrong number of labels is a kFailedCheck error.
Recipe BindRecipe(Recipe recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs);

// What the recipe says of that input, or null. An entry for kSoleTensor answers to any name.
const PictureRecipe* FindInput(const Recipe& recipe, const std::string& input_name);

// Of the one picture that a bound recipe takes.
Size InputSize(const Recipe& recipe);

bool IsConstantInput(const Recipe& recipe, const std::string& input_name);

// Indices into a picture input's shape, whose axis 0 is the batch.
struct PictureAxes {
  int channel = 0;
  int height = 0;
  int width = 0;
};

// A fifth axis, after the batch, stacks frames.
PictureAxes AxesOf(const PictureRecipe& input, size_t rank = 4);
// The pictures in one sample of an input that has this shape.
int64_t FramesIn(const PictureRecipe& input, const Shape& shape);
int ChannelsOf(const PictureRecipe& input);

// What an output is taken to be when the recipe says no more: detectors give probabilities.
OutputRecipe DefaultOutput(Task task);

}  // namespace assay
