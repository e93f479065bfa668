#include "recipe/recipe.h"

#include "base/files.h"
#include "support/testing.h"
#include "tasks/detect/detect.h"

namespace assay {
namespace {

using testing::ElementsAre;

Recipe Parse(const std::string& text) { return ParseRecipe(text, "r.toml"); }

TEST(RecipeTest, ReadsEveryKeyAndWritesItBack) {
  const Recipe recipe = Parse(R"(
    task = "detect"
    head = "corners"
    labels = ["", "a \"b\" \\ \n 猫"]
    confidence = 0.6
    iou = 0.3
    max_boxes = 7
    [inputs."serving:0"]
    color = "bgr"
    layout = "nhwc"
    size = [240, 320]
    fit = "fit_height"
    pad = [1, 2, 3]
    align = "top_left"
    filter = "pillow_bicubic"
    divide_by = 127.5
    mean = [0.485, 0, -1e-7]
    std = 2
    [outputs.boxes]
    role = "boxes"
    units = "fractions"
    [outputs.scores]
    values = "logits"
    multi_label = true
    background = 0
  )");
  const PictureRecipe input = {Color::kBgr,
                               PictureLayout::kNhwc,
                               Fit::kFitHeight,
                               Filter::kPillowBicubic,
                               {1, 2, 3},
                               Align::kTopLeft,
                               0,
                               127.5F,
                               {0.485F, 0, -1e-7F},
                               {2, 2, 2},
                               Size{240, 320}};
  EXPECT_TRUE(recipe.inputs.at("serving:0").picture == input);
  const Recipe expected = {
      .task = Task::kDetect,
      .labels = {"", "a \"b\" \\ \n 猫"},
      .inputs = {{"serving:0", {.picture = input}}},
      .outputs = {{"boxes",
                   {.values = Values::kProbabilities, .role = Role::kBoxes, .units = Units::kFractions}},
                  {"scores", {.values = Values::kLogits, .multi_label = true, .background = 0}}},
      .settings = DetectSettings{Head::kCorners, 0.6F, 0.3F, 7}};
  EXPECT_EQ(FormatRecipe(recipe), FormatRecipe(expected));
  const Recipe again = Parse(FormatRecipe(recipe));
  EXPECT_TRUE(SolePicture(again) == input);
  EXPECT_EQ(again.labels, expected.labels);
  EXPECT_EQ(Detector(again).max_boxes, 7);
  EXPECT_EQ(again.outputs.at("boxes").units, Units::kFractions);
  EXPECT_EQ(again.outputs.at("scores").background, 0);
  EXPECT_TRUE(again.outputs.at("scores").multi_label);
}

TEST(RecipeTest, PresetsAndExamplesSurviveBeingWritten) {
  std::vector<std::string> names = {"imagenet", "yolo", "unet", "raw-nhwc"};
  for (const auto& entry : std::filesystem::directory_iterator("examples/recipes"))
    names.push_back(entry.path());
  ASSERT_GT(names.size(), Presets().size());
  for (const std::string& name : names)
    EXPECT_EQ(FormatRecipe(Parse(FormatRecipe(LoadRecipe(name)))), FormatRecipe(LoadRecipe(name))) << name;
}

TEST(RecipeTest, MistakesAreNamedWithTheirLine) {
  const std::string start = "task = 'segment'\n[input]\n";
  EXPECT_ERROR(Parse(start + "colour = 'rgb'"), "r.toml:3: unknown key 'colour' (did you mean 'color'?)");
  EXPECT_ERROR(Parse(start + "fit = 'leterbox'"), "(did you mean 'letterbox'?)");
  EXPECT_ERROR(Parse(start + "labels = ['a']"), "'labels' belongs at the top");
  EXPECT_ERROR(Parse(start + "pad = 0"), "'pad' has an effect only with");
  EXPECT_ERROR(Parse(start + "std = [1, 0, 1]"), "'std' must be above 0, not 0");
  EXPECT_ERROR(Parse(start + "mean = [1, 2]"), "one number, or a list of three");
  EXPECT_ERROR(Parse(start + "mean = nan"), "a finite number");
  EXPECT_ERROR(Parse(start + "mean = true"), "a finite number");
  EXPECT_ERROR(Parse(start + "size = '640'"), "a whole number");
  EXPECT_ERROR(Parse(start + "color = rgb"), "r.toml:3: this is not valid TOML");
  EXPECT_ERROR(Parse(start + "[output]\nthreshold = 50"), "from 0 to 1");
  EXPECT_ERROR(Parse("task = 'segment'\n[inputs]\ncolor = 'rgb'"), "belongs under [inputs.NAME]");
  EXPECT_ERROR(Parse("task = 'segment'\niou = 0.5"), R"('iou' has an effect only with task = "detect")");
  EXPECT_ERROR(Parse(start + "feed = 'history'"),
               R"('feed' has an effect only with task = "detect" or "policy")");
  EXPECT_ERROR(Parse("# Nothing."), "has no task");
  EXPECT_ERROR(LoadRecipe("imagnet"), "(did you mean 'imagenet'?)");
}

std::string Utf16(const std::u16string& text) {
  return {reinterpret_cast<const char*>(text.data()), text.size() * 2};
}

TEST(RecipeFileTest, LoadsAsWindowsSavesIt) {
  const TemporaryFolder folder;
  for (const std::string& recipe : {std::string("\uFEFFtask = 'classify'\r\nlabels = 'names.txt'\r\n\r\n"),
                                    Utf16(u"\uFEFFtask = 'classify'\r\nlabels = 'names.txt'\r\n\r\n")}) {
    for (const std::string& labels :
         {std::string("\uFEFFcafé\r\n\r\n007 \r\n\r\n\r\n"), Utf16(u"\uFEFFcafé\r\n\r\n007")}) {
      WriteFileAtomically(folder / "r.toml", recipe);
      WriteFileAtomically(folder / "names.txt", labels);
      EXPECT_THAT(LoadRecipe(folder / "r.toml").labels, ElementsAre("café", "", "007"));
    }
  }
}

TEST(RecipeFileTest, TakesNoLetterForWhiteSpace) {
  EXPECT_THAT(Parse("task = 'classify'\nlabels = [\"\"\"a\\\n  \u00E9\"\"\"]").labels,
              ElementsAre("a\u00E9"));
  EXPECT_ERROR(Parse("task = 'classify'\n\u043D"), "r.toml:2: this is not valid TOML");
}

TEST(RecipeFileTest, RefusesWhatIsNoListOfLabels) {
  const TemporaryFolder folder;
  const auto read = [&](const std::string& bytes) {
    WriteFileAtomically(folder / "names.txt", bytes);
    ReadLabels(folder / "names.txt");
  };
  EXPECT_ERROR(read("\n\n"), "holds no labels");
  EXPECT_ERROR(read("tea\ncaf\xE9\n"), "line 2 is not UTF-8");
  EXPECT_ERROR(read("\x89PNG\r\n"), "is a picture, not a list of labels");
  EXPECT_ERROR(read("nc: 2\nnames:\n  0: a\n"), "is YAML");
  EXPECT_ERROR(read(R"({"0": "a", "2": "b"})"), "class 1 has no name");
  EXPECT_ERROR(read(R"({"0": ["n01", "tench", "x"]})"), "item 1 is not a name");
}

TEST(RecipeFileTest, ReadsLabelsAsJsonAndPythonWriteThem) {
  const TemporaryFolder folder;
  const auto read = [&](const std::string& bytes) {
    WriteFileAtomically(folder / "names", bytes);
    return ReadLabels(folder / "names");
  };
  for (const char* text :
       {"[\n  \"a, b\",\n  \"\\ud83d\\ude00\"\n]\n", R"({"1": "😀", "0": "a, b"})", "{0: 'a, b',\n 1: '😀'}"})
    EXPECT_THAT(read(text), ElementsAre("a, b", "😀"));
  EXPECT_THAT(read("[background]\n[other]"), ElementsAre("[background]", "[other]"));

  WriteFileAtomically(folder / "names.json", "// Pets\n[\"cat\", \"dog\"]");
  EXPECT_ERROR(ReadLabels(folder / "names.json"), "keep only the list");
}

std::optional<Recipe> FromMetadata(std::map<std::string, std::string> metadata) {
  metadata.insert({{"names", "{0: 'cat'}"}, {"stride", "32"}});
  return RecipeFromMetadata(metadata);
}

TEST(MetadataTest, ReadsWhatPythonPrints) {
  const Recipe recipe = FromMetadata({{"names", R"({1: "it's, {a}", 0: 'caf\xe9', 2: np.str_('猫')})"},
                                      {"imgsz", "[480, 640]"}})
                            .value();
  EXPECT_EQ(NameOf(recipe.task), "detect");
  EXPECT_THAT(recipe.labels, ElementsAre("café", "it's, {a}", "猫"));
  EXPECT_TRUE(FindPictureInput(&recipe, "images")->size == Size(480, 640));
  EXPECT_ERROR(FromMetadata({{"names", "{0: 'cat"}}), "cannot read 'names' in the model's metadata");
  EXPECT_ERROR(FromMetadata({{"names", "{0: 'a', 2: 'b'}"}}), "class 1 has no name");
}

TEST(MetadataTest, DecodesOnlyWhatItKnows) {
  EXPECT_FALSE(RecipeFromMetadata({{"author", "someone"}}));
  EXPECT_EQ(FromMetadata({{"task", "classify"}})->task, Task::kClassify);
  EXPECT_EQ(FromMetadata({{"task", "pose"}})->task, Task::kPose);
  EXPECT_EQ(FromMetadata({{"task", "lanes"}})->task, Task::kTensor);
  EXPECT_EQ(FromMetadata({{"description", "Ultralytics rt-detr-l model"}})->task, Task::kDetect);
  EXPECT_EQ(Detector(FromMetadata({{"args", "{'half': False, 'nms': True}"}}).value()).head, Head::kEndToEnd);
}

Recipe Bind(const Recipe& recipe, const Shape& input, const std::vector<Shape>& shapes,
            DataType type = DataType::kFloat32) {
  std::vector<TensorInfo> outputs;
  for (const Shape& shape : shapes)
    outputs.push_back({"out" + std::to_string(outputs.size()), DataType::kFloat32, shape});
  return BindRecipe(recipe, std::vector<TensorInfo>{{"in", type, input}}, outputs);
}

TEST(BindTest, TellsUltralyticsHeadsApart) {
  const auto head = [](const std::vector<Shape>& outputs) {
    return Detector(Bind(LoadRecipe("yolo"), {kOpen, 3, 640, 640}, outputs)).head;
  };
  EXPECT_EQ(head({{kOpen, 84, 8400}}), Head::kYoloV8);
  EXPECT_EQ(head({{kOpen, 25200, 85}, {kOpen, 3, 80, 80, 85}}), Head::kYoloV5);
  EXPECT_EQ(head({{kOpen, 25200, 6}}), Head::kYoloV5);
  EXPECT_EQ(head({{kOpen, 300, 6}}), Head::kEndToEnd);
  EXPECT_ERROR(head({{kOpen, 8400, 85}}), "head = \"yolox\"");
}

TEST(BindTest, KeepsTheCropsShareAtAnotherSizeAndIsIdempotent) {
  const Recipe bound = Bind(LoadRecipe("imagenet"), {1, 3, 448, 448}, {{1, 10}});
  EXPECT_EQ(SolePicture(bound).resize_to, 512);
  EXPECT_EQ(FormatRecipe(Bind(Parse(FormatRecipe(bound)), {1, 3, 448, 448}, {{1, 10}})), FormatRecipe(bound));
}

TEST(BindTest, SaysWhatDoesNotFitTheModel) {
  const Recipe classify = Parse("task = 'classify'\nlabels = ['a', 'b', 'c']");
  const Shape input = {1, 3, 32, 32};
  EXPECT_ERROR(Bind(classify, {1, 32, 32, 3}, {{1, 3}}), "set layout = \"nhwc\"");
  EXPECT_ERROR(Bind(classify, {1, 1, 32, 32}, {{1, 3}}), "set color = \"gray\"");
  EXPECT_ERROR(Bind(classify, {1, 480}, {{1, 3}}), "a picture has 4 axes");
  EXPECT_ERROR(Bind(classify, input, {{1, 3}}, DataType::kUint8), "set divide_by = 1");
  EXPECT_ERROR(Bind(classify, input, {{1, 4}}), "there are 3 labels, but output 'out0' [1, 4] has 4 classes");
  EXPECT_ERROR(Bind(classify, input, {{1, 3, 8, 8}}), "is the task right?");
  EXPECT_ERROR(Bind(classify, input, {{1, 3}, {1, 3}}), "write an [outputs.NAME] table");
  EXPECT_ERROR(Bind(Parse("task = 'tensor'\n[inputs.inn]"), input, {{1}}), "(did you mean 'in'?)");
  EXPECT_ERROR(Bind(LoadRecipe("unet"), input, {{1, 32, 32, 2}}), "set layout = \"nhwc\" for the output");
}

}  // namespace
}  // namespace assay
