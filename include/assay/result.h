// What an engine finds in a picture.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/picture.h"
#include "assay/tensor.h"

namespace assay {

enum class Task { kTensor, kClassify, kDetect, kSegment, kPolicy, kInstances, kPose, kObb, kDepth, kEmbed };

// As a recipe spells it, such as "detect".
std::string_view NameOf(Task task);

// What a task's results hold, so that a program can handle tasks that it does not know by name.
struct TaskTraits {
  bool has_classes = false;
  bool has_boxes = false;
  bool has_mask = false;
  bool has_tensors = false;
  bool has_state = false;  // It remembers earlier steps, so assay::Policy runs it, and there is no Result.
  bool has_depth = false;
  bool has_embedding = false;

  bool draws() const { return has_classes || has_boxes || has_mask || has_depth; }
};

struct EngineInfo;

TaskTraits TraitsOf(Task task);
// Those of its task, and has_tensors too if its recipe keeps them, or it has no recipe.
TaskTraits TraitsOf(const EngineInfo& engine);

struct ClassScore {
  int index = 0;
  std::string label;  // The index in digits, where the recipe has no labels.
  float score = 0;    // A probability.
};

// The pixels of one object, as COCO stores them: the lengths of runs down each column of the picture, from
// the left. Runs of background and of the object alternate, and the first is background.
struct InstanceMask {
  int width = 0;  // The picture's.
  int height = 0;
  std::vector<uint32_t> runs;

  bool operator==(const InstanceMask&) const = default;
};

struct Keypoint {
  float x = 0;  // In the picture's pixels.
  float y = 0;
  float score = 1;  // The probability that it is visible, or 1 if the model does not say.
};

using Point = std::array<float, 2>;

// A rectangle that is turned about its centre: clockwise on the screen, in radians.
struct RotatedBox {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;
  float angle = 0;
};

inline constexpr int kNoTrack = -1;

struct Box {
  int index = 0;
  std::string label;
  float score = 0;
  std::array<float, 4> xyxy{};        // Left, top, right and bottom, in the picture's pixels.
  InstanceMask mask;                  // kInstances.
  std::vector<Keypoint> keypoints;    // kPose.
  std::optional<RotatedBox> rotated;  // kObb. `xyxy` then encloses it.
  std::optional<int> track;           // Set by a Tracker: the object's number, or kNoTrack.
  std::vector<Point> trail;           // Set by a Tracker: the box's latest centres, oldest first.
};

// A class for each pixel of the picture. With one output channel, 0 is background and 1 foreground.
struct Mask {
  int width = 0;
  int height = 0;
  int class_count = 0;  // Counting the background, so at least 2.
  std::vector<uint8_t> classes;
};

// A value for each pixel of the picture, in rows, in the model's own units.
struct DepthMap {
  int width = 0;
  int height = 0;
  bool is_inverse = false;  // The values are disparities, which are greater for what is nearer.
  std::vector<float> values;
};

// Where the picture went in the network's input: network_x = picture_x * scale_x + offset_x.
struct Transform {
  int picture_width = 0;
  int picture_height = 0;
  int network_width = 0;
  int network_height = 0;
  double scale_x = 1;
  double scale_y = 1;
  double offset_x = 0;  // Positive for padding, negative for a crop.
  double offset_y = 0;
};

struct Result {
  Task task = Task::kTensor;
  std::vector<ClassScore> classes;  // kClassify: best first.
  std::vector<Box> boxes;           // kDetect, kInstances, kPose and kObb: best first.
  Mask mask;                        // kSegment.
  NamedTensors tensors;             // The raw outputs: for kTensor, and where the recipe keeps them.
  Transform transform;
  DepthMap depth;                // kDepth.
  std::vector<float> embedding;  // kEmbed.
};

inline constexpr int kAllClasses = 0;

// How a picture that is far larger than the network's input is cut into tiles. docs/tasks.md has the method.
struct Tiling {
  int size = 0;           // A tile's longer side, in the picture's pixels. 0: the network's own.
  float overlap = 0.25F;  // The share of a tile that its neighbour sees too.
};

// What is not set here comes from the recipe.
struct RunOptions {
  int top = 5;                      // How many classes to return, or kAllClasses.
  std::optional<float> confidence;  // A box, or a pixel of a one-class mask, must score above this.
  std::optional<float> iou;         // A box that overlaps a better one of its class by more is dropped.
  bool on_one_thread = false;       // Leave the engine's other threads out of it. See Engine::RunsSideBySide.
  // If set, it is given the network's part of the work, and must call it. Threads that take turns here
  // prepare and decode their pictures while another's are in the network.
  std::function<void(const std::function<void()>&)> schedule;
  std::vector<int> classes;      // Only boxes of these classes are returned. Empty: all.
  std::optional<Tiling> tiling;  // For boxes and masks. The result then has no raw tensors.
};

// A copy of the picture with the result drawn on it.
Picture DrawResult(PictureView picture, const Result& result);

// One JSON object, with those keys of `assay run --json` that name no file.
std::string FormatJson(const Result& result);

// What WriteMask writes.
std::string EncodeMask(const Mask& mask);

// Writes a PNG: grey 0 and 255 for two classes; otherwise class indices, with a palette.
void WriteMask(const std::filesystem::path& path, const Mask& mask);

// Returns the four corners, in Ultralytics' order.
std::array<Point, 4> CornersOf(const RotatedBox& box);

// Returns the picture's pixels in rows: 1 on the object, and 0 elsewhere.
std::vector<uint8_t> PixelsOf(const InstanceMask& mask);

// Returns the runs as the text that pycocotools has under "counts".
std::string EncodeRuns(const InstanceMask& mask);

// Returns a NumPy .npy file of float32 [height, width].
std::string EncodeDepth(const DepthMap& depth);
void WriteDepth(const std::filesystem::path& path, const DepthMap& depth);

// Writes an .npz file with `embeddings`, float32 [names, length], and `files`, which holds the names as text.
void WriteEmbeddings(const std::filesystem::path& path, std::span<const std::string> names,
                     std::span<const float> rows);

}  // namespace assay
