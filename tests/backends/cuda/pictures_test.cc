// The picture kernels against the host's own preparation and decoding, bit for bit.
#include "backends/cuda/host_device.h"
#include "backends/cuda/picture_run.h"
#include "engine/generate.h"
#include "preprocess/prepare.h"
#include "support/random.h"
#include "support/tensors.h"
#include "support/testing.h"
#include "tasks/decode.h"
#include "tasks/detect/detect.h"

namespace assay::cuda {
namespace {

PictureRecipe AnyInput(Random& random) {
  return {.color = random.Pick({Color::kRgb, Color::kBgr, Color::kGray}),
          .layout = random.Pick({PictureLayout::kNchw, PictureLayout::kNhwc}),
          .fit = random.Pick({Fit::kStretch, Fit::kLetterbox, Fit::kFitHeight, Fit::kCenterCrop}),
          .filter = random.Pick({Filter::kOpenCvLinear, Filter::kPillowBilinear, Filter::kPillowBicubic}),
          .mean = {0.4F, 0.5F, 0.6F},
          .std = {0.2F, 0.3F, 0.25F},
          .size = Size{static_cast<int>(random.Between(4, 24)), static_cast<int>(random.Between(4, 24))}};
}

// Noise, in any format, with slack after each row.
struct AnyPicture {
  explicit AnyPicture(Random& random) {
    view = {.width = static_cast<int>(random.Between(1, 70)),
            .height = static_cast<int>(random.Between(1, 70)),
            .format =
                random.Pick({PixelFormat::kRgb, PixelFormat::kBgr, PixelFormat::kGray, PixelFormat::kBgra})};
    view.row_stride = (view.width * ChannelCount(view.format)) + 3;
    bytes.resize(view.row_stride * view.height);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.Between(0, 255));
    view.data = bytes.data();
  }

  std::vector<uint8_t> bytes;
  PictureView view;
};

Place PlaceOf(const Tensor& tensor) { return {.layout = Layout::Dense(tensor.shape())}; }
char* BlockOf(Tensor& tensor) { return reinterpret_cast<char*>(tensor.bytes().data()); }

struct Outcome {
  Tensor prepared;
  Result on_device;
  Result on_host;
};

Outcome RunBoth(const Recipe& recipe, PictureView picture, Tensor output, bool on_host = true) {
  const PictureRecipe& input = SolePicture(recipe);
  const TensorInfo info = {"y", DataType::kFloat32, output.shape()};
  Transform transform;
  const PictureWork work = DescribeWork(recipe, {&info, 1}, picture, {}, transform);
  const HostDevice device(Accepts::kNothing);
  const std::unique_ptr<Stream> stream = device.NewStream();
  Mirror mirror;
  PictureRun run(device, *stream, mirror, {&work, 1});

  Outcome outcome = {
      Tensor(DataType::kFloat32, {1, int64_t{ChannelsOf(input)} * input.size->height * input.size->width})};
  run.Prepare(PlaceOf(outcome.prepared), BlockOf(outcome.prepared));
  outcome.on_device =
      DecodeReduced(recipe, work, run.Reduce(PlaceOf(output), BlockOf(output))[0], transform, {});
  if (on_host) outcome.on_host = DecodeResult(recipe, {{"y", output}}, transform, {});
  return outcome;
}

TEST(CudaPictures, InputsAndMasksEqualTheHosts) {
  ForEachSeed(400, [](Random& random) {
    const PictureRecipe input = AnyInput(random);
    const OutputRecipe output = {.layout = random.Pick({PictureLayout::kNchw, PictureLayout::kNhwc}),
                                 .threshold = 0.6F};
    const int64_t classes = random.Pick({1, 3});
    const auto [height, width] = *input.size;
    const AnyPicture picture(random);
    const Outcome outcome =
        RunBoth({.task = Task::kSegment, .inputs = {{"x", {.picture = input}}}, .outputs = {{"y", output}}},
                picture.view,
                random.Floats(output.layout == PictureLayout::kNchw ? Shape{1, classes, height, width}
                                                                    : Shape{1, height, width, classes}));
    std::vector<float> expected(outcome.prepared.size());
    PreparePicture(picture.view, input, height, width, expected);
    EXPECT_EQ(FloatsOf(outcome.prepared), expected);
    EXPECT_EQ(outcome.on_device.mask.classes, outcome.on_host.mask.classes);
    EXPECT_EQ(outcome.on_device.mask.class_count, outcome.on_host.mask.class_count);
  });
}

Recipe DetectorWith(Head head) {
  return {.task = Task::kDetect,
          .inputs = {{"x", {.picture = {.fit = Fit::kLetterbox, .size = Size{32, 32}}}}},
          .outputs = {{"y", {.values = Values::kProbabilities}}},
          .settings = DetectSettings{head, 0.6F}};
}

TEST(CudaPictures, FilteredBoxesEqualTheHosts) {
  ForEachSeed(20, [](Random& random) {
    const bool is_v8 = random.Between(0, 1) == 0;
    const AnyPicture picture(random);
    const Outcome outcome = RunBoth(DetectorWith(is_v8 ? Head::kYoloV8 : Head::kYoloV5), picture.view,
                                    random.Floats(is_v8 ? Shape{1, 7, 21} : Shape{1, 63, 8}, 0.5F, 0.5F));
    ASSERT_EQ(outcome.on_device.boxes.size(), outcome.on_host.boxes.size());
    EXPECT_FALSE(outcome.on_host.boxes.empty());
    for (size_t i = 0; const Box& box : outcome.on_device.boxes) {
      const Box& right = outcome.on_host.boxes[i++];
      EXPECT_TRUE(box.index == right.index && box.score == right.score && box.xyxy == right.xyxy);
    }
  });
}

TEST(CudaPictures, ANanIsAnErrorAndNeverAnEmptyResult) {
  const Picture picture = GeneratePicture(32, 32, 0);
  Tensor head(DataType::kFloat32, {1, 7, 21});
  head.values<float>()[3] = NAN;
  EXPECT_ERROR(RunBoth(DetectorWith(Head::kYoloV8), picture, head, false), "holds NaN");

  Tensor scores(DataType::kFloat32, {1, 1, 32, 32});
  scores.values<float>()[40] = NAN;
  const Recipe segmenter = {
      .task = Task::kSegment, .inputs = {{"x", {.picture = {.size = Size{32, 32}}}}}, .outputs = {{"y", {}}}};
  EXPECT_ERROR(RunBoth(segmenter, picture, scores, false), "hold NaN");
}

}  // namespace
}  // namespace assay::cuda
