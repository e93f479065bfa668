// The recipe: all that surrounds the network, as data. docs/recipes.md describes every key.
//
// A recipe starts unbound, from a file, a preset or a model's metadata. It may then leave tensors
// unnamed and a detector's head undecided. BindRecipe settles both against one model, and only a
// bound recipe can decode outputs.
#pragma once

#include <algorithm>
#include <any>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/result.h"
#include "preprocess/picture_recipe.h"
#include "tasks/policy_recipe.h"

namespace assay {

// Where an input's values come from. kTensor is the caller. kPictureSize is the picture's width and
// height, and kPictureMask is 1 where the picture lies in the network's input, and 0 on its padding.
enum class Feed { kPicture, kTensor, kHistory, kConstant, kPictureSize, kPictureMask, kState, kNoise };
// kIndices is for a segmentation model that has already chosen each pixel's class.
enum class Values { kLogits, kProbabilities, kIndices };
// Which part of a detector's head an output is. A head of one output has kWhole.
enum class Role { kWhole, kBoxes, kScores, kLabels, kPrototypes };
enum class BoxFormat { kCorners, kCenter };
enum class Units { kPixels, kFractions };

constexpr auto WordsFor(Feed) {
  return WordList("picture", "tensor", "history", "constant", "picture_size", "picture_mask", "state",
                  "noise");
}
constexpr auto WordsFor(Values) { return WordList("logits", "probabilities", "indices"); }
constexpr auto WordsFor(Role) { return WordList("whole", "boxes", "scores", "labels", "prototypes"); }
constexpr auto WordsFor(BoxFormat) { return WordList("corners", "center"); }
constexpr auto WordsFor(Units) { return WordList("pixels", "fractions"); }

// The model's value is (raw - mean) / std. Each list has one number, or one for each place on the last axis.
struct Normalization {
  std::vector<float> mean = {0};
  std::vector<float> std = {1};

  // For lists that have a number for each joint. A joint whose std is 0 was always 0 to the model.
  float Apply(float raw, size_t joint) const {
    return std[joint] == 0 ? 0 : (raw - mean[joint]) / std[joint];
  }
};

struct InputRecipe {
  Feed feed = Feed::kPicture;
  PictureRecipe picture;        // For kPicture.
  std::vector<float> values;    // A constant's values, or a history's resting action.
  Normalization normalization;  // For kTensor. Binding gives a history the action's.
  History history;              // For kTensor.
  std::vector<Term> terms;      // For kTensor, where the caller gives it in parts.
  std::string from;             // For kState: the output that it takes at the next step.

  int LongestHistory() const {
    int steps = terms.empty() ? history.steps : 1;
    for (const Term& term : terms) steps = std::max(steps, term.steps);
    return steps;
  }
};

// How to read one output. A task's recipe keys say which of these a user can set.
struct OutputRecipe {
  PictureLayout layout = PictureLayout::kNchw;
  Values values = Values::kLogits;
  float threshold = 0.5F;    // The probability above which a one-channel mask is foreground.
  bool multi_label = false;  // The classes do not exclude each other: sigmoid, not softmax.
  Role role = Role::kWhole;
  Units units = Units::kPixels;         // Of boxes.
  std::optional<BoxFormat> box_format;  // Unset: the head's own.
  std::optional<int> background;        // A class that is never reported.
  Normalization normalization;          // Of an action.
  std::vector<float> low;               // Limits on the raw action. Empty for none.
  std::vector<float> high;
  Chunking chunking;         // Of an action.
  bool is_squeezed = false;  // Set by binding, if a Squeeze takes the batch's axis from one picture's output.
};

// The name under which an unbound recipe describes the model's only input, or only output.
inline constexpr const char* kSoleTensor = "";

struct Recipe {
  Task task{};
  std::vector<std::string> labels;              // Empty, or one for each class or joint.
  std::map<std::string, InputRecipe> inputs;    // Once bound, all of the model's.
  std::map<std::string, OutputRecipe> outputs;  // The outputs that the task reads; a model may have more.
  // Where the task keeps state: for each camera, the inputs that hold its last frames, oldest first. One
  // input may stack several frames.
  std::map<std::string, std::vector<std::string>> cameras;
  std::any settings;                 // The task's own top-level keys, in a struct that only its folder knows.
  std::optional<bool> keep_tensors;  // Whether a decoded result holds the raw outputs too.
};

// Names the recipe's tensors as the model does, and checks all that shapes can show. The inputs' height and
// width must be fixed; the batch, and output dimensions that depend on the data, may be dynamic. Binding a
// bound recipe changes nothing. A wrong number of labels is a kFailedCheck error.
Recipe BindRecipe(Recipe recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs);

// Returns how that input is made from pictures, or null if it is not or `recipe` is null. An entry for
// kSoleTensor answers to any name.
const PictureRecipe* FindPictureInput(const Recipe* recipe, const std::string& name);

// Returns the inputs that pictures feed, by name.
std::map<std::string, PictureRecipe> PictureInputs(const Recipe& recipe);

// For a task without state, whose model takes one picture.
const std::string& SolePictureName(const Recipe& recipe);
inline const PictureRecipe& SolePicture(const Recipe& recipe) {
  return recipe.inputs.at(SolePictureName(recipe)).picture;
}
inline Size InputSize(const Recipe& bound) { return SolePicture(bound).size.value_or(Size{}); }

bool HasFeed(const Recipe& recipe, Feed feed);

// Returns the values that the recipe itself gives an input, to be repeated until they fill it: a constant's,
// or the size or the mask of a picture that fills the network's input. Returns none for any other input.
std::vector<float> OwnValues(const Recipe* recipe, const std::string& name);

// The next three take a policy's recipe, and the last two a bound one.
inline const PolicySettings& PolicyOf(const Recipe& recipe) {
  return std::any_cast<const PolicySettings&>(recipe.settings);
}
inline int CountJoints(const Recipe& bound) {
  return static_cast<int>(bound.outputs.begin()->second.normalization.mean.size());
}
// Returns the model's index of one of the robot's joints.
inline size_t ModelJoint(const Recipe& bound, size_t joint) {
  const std::vector<int>& order = PolicyOf(bound).joint_order;
  return order.empty() ? joint : order[joint];
}

// Returns the input's values for one run at a batch of 1.
int64_t SampleSize(const TensorInfo& tensor);

// Returns how many steps ahead a background chunk starts, for a model that predicts `rows` steps. Throws if
// the policy cannot compute in the background.
int BackgroundLead(const Recipe& bound, int64_t rows);

// Whether the output becomes an input at a policy's next step.
bool IsStateOutput(const Recipe& recipe, const std::string& output);

// Both are false for a null recipe.
inline bool HasOwnValues(const Recipe* recipe, const std::string& name) {
  return !OwnValues(recipe, name).empty();
}
inline bool HasState(const Recipe* recipe) { return recipe != nullptr && TraitsOf(recipe->task).has_state; }

}  // namespace assay
