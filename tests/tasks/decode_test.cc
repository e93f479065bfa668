#include "tasks/decode.h"

#include <cmath>

#include "preprocess/placement.h"
#include "recipe/recipe.h"
#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Size kInput = {32, 32};
constexpr int64_t kAnchors = 16 + 4 + 1;  // At strides 8, 16 and 32.

Tensor Floats(const Shape& shape, std::vector<float> values) {
  values.resize(ElementCount(shape));
  return Tensor::From(shape, values);
}

// A recipe, bound to the outputs that a model gave.
class Decoder {
 public:
  Decoder(const std::string& recipe, const Tensor& output) : Decoder(recipe, NamedTensors{{"out", output}}) {}
  Decoder(const std::string& recipe, NamedTensors outputs) : outputs_(std::move(outputs)) {
    const std::vector<TensorInfo> inputs = {{"in", DataType::kFloat32, {1, 3, kInput.height, kInput.width}}};
    std::vector<TensorInfo> declared;
    for (const auto& [name, tensor] : outputs_) declared.push_back({name, tensor.type(), tensor.shape()});
    bound_ = BindRecipe(ParseRecipe(recipe, "r.toml"), inputs, declared);
  }

  Result Run(const RunOptions& options = {}, Size picture = kInput) const {
    return DecodeResult(bound_, outputs_, PlacePicture(picture, kInput, SolePicture(bound_)), options);
  }
  std::string Problem() const { return CheckOutputValues(bound_, outputs_).value_or(""); }

 private:
  NamedTensors outputs_;
  Recipe bound_;
};

void ExpectBox(const Box& box, int index, float score, std::array<float, 4> xyxy) {
  EXPECT_EQ(box.index, index);
  EXPECT_NEAR(box.score, score, 1e-6);
  for (size_t i = 0; i < xyxy.size(); ++i) EXPECT_NEAR(box.xyxy[i], xyxy[i], 1e-4);
}

TEST(ClassifyTest, GivesTheBestClassesAsProbabilities) {
  const Decoder decoder("task = 'classify'\nlabels = ['a', '', 'c']",
                        Floats({1, 3, 1, 1}, {100, 100 + std::log(2.0F), 100}));
  const std::vector<ClassScore> classes = decoder.Run({.top = 2}).classes;
  ASSERT_EQ(classes.size(), 2);
  EXPECT_EQ(classes[0].label, "1");
  EXPECT_NEAR(classes[0].score, 0.5, 1e-5);
  EXPECT_EQ(classes[1].label, "a");
  EXPECT_EQ(decoder.Run({.top = kAllClasses}).classes.size(), 3);
}

TEST(ClassifyTest, ReadsEachKindOfScore) {
  const auto best = [](const std::string& lines, const Tensor& scores) {
    return Decoder("task = 'classify'\n" + lines, scores).Run().classes.at(0);
  };
  EXPECT_EQ(
      best("output.values = 'probabilities'", Floats({1, 2}, {0.125, 0.25}).As(DataType::kFloat16)).score,
      0.25);
  EXPECT_EQ(best("output.multi_label = true", Floats({1, 2}, {0, -9})).score, 0.5);
  EXPECT_EQ(best("labels = ['no', 'yes']", Floats({1}, {-2})).label, "no");
}

TEST(DecodeTest, RefusesBadValuesAndOptions) {
  EXPECT_ERROR(Decoder("task = 'classify'", Floats({1, 2}, {NAN})).Run(), "'out' holds NaN");
  EXPECT_ERROR(Decoder("task = 'classify'", Floats({2, 2}, {})).Run(), "first axis must be the batch");
  EXPECT_ERROR(ValidateOptions({.confidence = 25}), "confidence must be from 0 to 1, not 25");
  EXPECT_ERROR(ValidateOptions({.iou = NAN}), "iou must be from 0 to 1");
  EXPECT_ERROR(ValidateOptions({.top = -1}), "top must be");
}

TEST(DecodeTest, TensorsComeBackWithTheTransform) {
  const Result result =
      Decoder("task = 'tensor'\ninput.fit = 'letterbox'", Floats({1, 1}, {5})).Run({}, {32, 64});
  EXPECT_EQ(result.tensors.at("out").values<float>()[0], 5);
  EXPECT_EQ(result.transform.scale_x, 0.5);
  EXPECT_EQ(result.transform.offset_y, 8);
}

// Takes a row of six fields for each of the first anchors.
Tensor YoloV8(const std::vector<std::array<float, 6>>& rows) {
  Tensor tensor = Floats({1, 6, kAnchors}, {});
  for (size_t anchor = 0; anchor < rows.size(); ++anchor) {
    for (int field = 0; field < 6; ++field)
      tensor.values<float>()[field * kAnchors + anchor] = rows[anchor][field];
  }
  return tensor;
}

TEST(DetectTest, SuppressesWithinAClassAndMapsBack) {
  const Tensor output = YoloV8({{16, 16, 10, 10, 0.8F, 0},
                                {16, 16, 10, 9, 0.9F, 0.5F},
                                {16, 16, 10, 20, 0, 0.7F},
                                {4, 16, 2, 2, 0.25F, 0}});
  const Decoder decoder("task = 'detect'\ninput.fit = 'letterbox'", output);
  const std::vector<Box> boxes = decoder.Run({}, {32, 64}).boxes;
  ASSERT_EQ(boxes.size(), 2);
  ExpectBox(boxes[0], 0, 0.9F, {22, 7, 42, 25});
  ExpectBox(boxes[1], 1, 0.7F, {22, 0, 42, 32});
  EXPECT_EQ(decoder.Run({.iou = 0.95F}).boxes.size(), 3);
  EXPECT_EQ(decoder.Run({.confidence = 0.2F}).boxes.size(), 3);
  EXPECT_EQ(Decoder("task = 'detect'\nmax_boxes = 1", output).Run().boxes.size(), 1);
  EXPECT_EQ(decoder.Problem(), "");
}

TEST(DetectTest, YoloV5WeighsScoresByObjectness) {
  const Tensor output =
      Floats({1, 3 * kAnchors, 7}, {16, 16, 8, 4, 0.5F, 0.1F, 0.8F, 5, 5, 2, 2, 0.4F, 0.5F, 0});
  const std::vector<Box> boxes = Decoder("task = 'detect'", output).Run().boxes;
  ASSERT_EQ(boxes.size(), 1);
  ExpectBox(boxes[0], 1, 0.4F, {12, 14, 20, 18});
}

TEST(DetectTest, YoloXIsReadFromItsGridAndToldFromYoloV5) {
  Tensor output = Floats({1, kAnchors, 6}, {});
  const std::vector<float> row = {0.5F, 0.25F, std::log(0.5F), std::log(0.25F), 1, 0.9F};
  std::ranges::copy(row,
                    output.values<float>().subspan(size_t{18} * 6).begin());  // Stride 16, row 1, column 0.
  const Decoder decoder("task = 'detect'\nhead = 'yolox'", output);
  ExpectBox(decoder.Run().boxes.at(0), 0, 0.9F, {4, 18, 12, 22});
  EXPECT_EQ(decoder.Problem(), "");
  EXPECT_THAT(Decoder("task = 'detect'\nhead = 'yolov5'", output).Problem(),
              HasSubstr("set head = \"yolox\""));
}

TEST(DetectTest, EndToEndBoxesAreNotSuppressed) {
  const Tensor output = Floats({1, 300, 6}, {1, 2, 9, 8, 0.9F, 4, 1, 2, 9, 8, 0.8F, 4});
  const std::vector<Box> boxes = Decoder("task = 'detect'", output).Run().boxes;
  ASSERT_EQ(boxes.size(), 2);
  ExpectBox(boxes[1], 4, 0.8F, {1, 2, 9, 8});
  EXPECT_ERROR(Decoder("task = 'detect'\nlabels = ['a', 'b', 'c']", output).Run(), "reports class 4");
  EXPECT_TRUE(Decoder("task = 'detect'\nhead = 'end_to_end'", Floats({1, 0, 6}, {})).Run().boxes.empty());
}

TEST(DetectTest, CornersMayBeFractionsWithABackground) {
  const NamedTensors outputs = {{"a", Floats({1, 2, 2}, {0.6F, 0.4F, 0.9F, 0.1F})},
                                {"b", Floats({1, 2, 4}, {0.25F, 0.5F, 0.5F, 1})}};
  const std::string recipe = "task = 'detect'\nhead = 'corners'\noutputs.a.background = 0\n";
  const std::vector<Box> boxes =
      Decoder(recipe + "outputs.b.units = 'fractions'", outputs).Run({}, {100, 200}).boxes;
  ASSERT_EQ(boxes.size(), 1);
  ExpectBox(boxes[0], 1, 0.4F, {50, 50, 100, 100});
  EXPECT_THAT(Decoder(recipe, outputs).Problem(), HasSubstr("set units = \"fractions\""));
}

TEST(SegmentTest, TheThresholdIsAProbability) {
  const Decoder logits("task = 'segment'", Floats({1, 1, 2, 2}, {-1, 0.25F, 1, 3}));
  EXPECT_THAT(logits.Run({}, {2, 2}).mask.classes, ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(logits.Run({.confidence = 0.9F}, {2, 2}).mask.classes, ElementsAre(0, 0, 0, 1));
  const Decoder probabilities("task = 'segment'\noutput = {values = 'probabilities', threshold = 0.3}",
                              Floats({1, 2, 2}, {0, 0.25F, 0.4F, 1}));
  EXPECT_THAT(probabilities.Run({}, {2, 2}).mask.classes, ElementsAre(0, 0, 1, 1));
}

TEST(SegmentTest, PaddingIsCutAwayAndCroppedPixelsAreBackground) {
  const Tensor indices =
      Floats({1, 4, 4}, {9, 9, 9, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 9}).As(DataType::kInt64);
  const std::string recipe = "task = 'segment'\noutput.values = 'indices'\n";
  const Mask mask = Decoder(recipe + "input.fit = 'letterbox'", indices).Run({}, {2, 4}).mask;
  EXPECT_THAT(mask.classes, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_EQ(mask.class_count, 10);
  EXPECT_THAT(Decoder(recipe + "input.fit = 'center_crop'", indices).Run({}, {1, 3}).mask.classes,
              ElementsAre(0, 7, 0));
}

TEST(SegmentTest, ReadsChannelsLast) {
  const Decoder decoder("task = 'segment'\noutput.layout = 'nhwc'",
                        Floats({1, 2, 2, 3}, {1, 0, 0, 0, 0, 1, 0, 1, 0}));
  EXPECT_THAT(decoder.Run({}, {2, 2}).mask.classes, ElementsAre(0, 2, 1, 0));
}

TEST(OutputValuesTest, ScoresThatContradictTheRecipeAreReported) {
  const Tensor softmax = Floats({2, 2}, {0.25F, 0.75F, 0.5F, 0.5F});
  const Tensor logits = Floats({2, 2}, {-3, 1, 0, 2});
  EXPECT_EQ(Decoder("task = 'classify'", logits).Problem(), "");
  EXPECT_THAT(Decoder("task = 'classify'", softmax).Problem(), HasSubstr("always add up to 1"));
  EXPECT_THAT(Decoder("task = 'classify'\noutput.values = 'probabilities'", logits).Problem(),
              HasSubstr("set values = \"logits\""));
  EXPECT_THAT(Decoder("task = 'detect'", YoloV8({{16, 16, 9, 9, 1.506F, 0}})).Problem(),
              HasSubstr("to 1.506"));
  EXPECT_THAT(Decoder("task = 'segment'", Floats({1, 2, 2}, {1e-5F, 0.9999F})).Problem(),
              HasSubstr("as a sigmoid's do"));
}

}  // namespace
}  // namespace assay
