// The detect task, and the classes that instances, pose and obb derive from. heads.h has the shapes of its
// outputs.
#pragma once

#include "tasks/scoring.h"

namespace assay {

// kUltralytics stands for whichever of kYoloV8, kYoloV5 and kEndToEnd the model has, until bound.
enum class Head { kUltralytics, kYoloV8, kYoloV5, kYoloX, kEndToEnd, kCorners, kDetr, kDecoded };

constexpr auto WordsFor(Head) {
  return WordList("ultralytics", "yolov8", "yolov5", "yolox", "end_to_end", "corners", "detr", "decoded");
}

// The other heads choose their own rows, in an order that near ties can change.
constexpr bool NeedsSuppression(Head head) {
  return head != Head::kEndToEnd && head != Head::kDetr && head != Head::kDecoded;
}

struct DetectSettings {
  Head head = Head::kUltralytics;
  float confidence = 0.25F;
  float iou = 0.7F;
  int max_boxes = 300;
  int extras = 0;           // The fields at the end of each row that a derived task reads.
  std::string extras_name;  // What messages call them: "key point values".
  bool is_rotated = false;  // The first extra field is an angle.
  std::any own;             // A derived task's own keys.
};

inline const DetectSettings& Detector(const Recipe& recipe) {
  return std::any_cast<const DetectSettings&>(recipe.settings);
}
inline DetectSettings& Detector(Recipe& recipe) { return std::any_cast<DetectSettings&>(recipe.settings); }

// A box in the picture, with its row's extra fields as the network gave them.
struct Detection {
  Box box;
  std::vector<float> extras;
};

class DetectRunner : public TaskRunner {
 public:
  TaskTraits traits() const override { return {.has_boxes = true}; }
  RecipeKeys keys() const override;
  std::any ReadSettings(const Setting& top) const override;
  std::string FormatSettings(const Recipe& recipe) const override;
  OutputRecipe ReadOutput(const Setting& table, const Recipe& recipe) const override;
  std::string FormatOutput(const OutputRecipe& output) const override;
  void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
            std::span<const TensorInfo> outputs) const override;
  void CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const override;
  void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& options,
              Result& result) const override;
  std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const override;
  void Draw(const Result& result, Picture& picture) const override;
  void AddJson(const Result& result, nlohmann::ordered_json& json) const override;
  void DescribeReduction(const Recipe& bound, const TensorInfo& output, const Transform& transform,
                         const RunOptions& options, PictureWork& work) const override;
  void DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                     const RunOptions& options, Result& result) const override;

  // Adds to the box what its extra fields say. Returns false if the box is to be left out.
  virtual bool Complete(const Recipe& /*bound*/, const NamedTensors& /*outputs*/,
                        const Transform& /*transform*/, Detection& /*detection*/) const {
    return true;
  }

 protected:
  // Reads the keys of `detect` for a derived task, whose head must be one that has extra fields.
  static DetectSettings ReadDerivedSettings(const Setting& top);
  virtual void AddBoxJson(const Box& /*box*/, nlohmann::ordered_json& /*entry*/) const {}
};

// One of a row's extra fields, for comparing two results.
struct ExtraField {
  std::string name;  // "a key point's x"
  double scale = 1;  // What a difference is divided by.
};

class DetectScorer : public TaskScorer {
 public:
  ScoringTraits traits() const override;
  Distance Compare(const Recipe& bound, const NamedTensors& expected,
                   const NamedTensors& actual) const override;
  void AddDrop(const Recipe& bound, const NamedTensors& expected, const NamedTensors& actual,
               Mean& drop) const override;
  int CountClasses(const Recipe& bound, const Shape& output) const override;
  DataSet ReadDataSet(const std::filesystem::path& path, const Classes& classes) const override;
  std::unique_ptr<Metric> NewMetric(const Recipe& bound) const override;

 protected:
  virtual LabelKind label_kind() const { return LabelKind::kBoxes; }
  // `coordinate_scale` is the input's size, in the units of the boxes.
  virtual std::vector<ExtraField> ExtraFields(const Recipe& /*bound*/, const NamedTensors& /*expected*/,
                                              double /*coordinate_scale*/) const {
    return {};
  }
  // Returns how alike two complete boxes are, from 0 to 1, by the measure that the task's metric matches
  // with.
  virtual double Similarity(const Recipe& bound, const Box& a, const Box& b) const;

 private:
  void AddLosses(const Recipe& recipe, const NamedTensors& kept, const NamedTensors& others,
                 Mean& drop) const;
};

TaskParts DetectTask();

}  // namespace assay
