#include "assay/build.h"
#include "assay/eval.h"
#include "base/files.h"
#include "graph/onnx.h"
#include "support/graph_builder.h"
#include "support/testing.h"
#include "support/verdicts.h"

namespace assay {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

Picture Shade(uint8_t level) { return {8, 8, PixelFormat::kGray, std::vector<uint8_t>(64, level)}; }

class ToyTaskTest : public testing::Test {
 protected:
  Verdict BuildWith(const std::string& keys) const {
    GraphBuilder builder;
    const ValueId mean = builder.Add("ReduceMean", {builder.Input({kOpen, 3, 8, 8}), builder.List({1, 2, 3})},
                                     {{"keepdims", int64_t{0}}});
    WriteFileAtomically(folder_ / "toy.onnx", WriteOnnx(builder.Finish({mean})));
    WriteFileAtomically(folder_ / "toy.toml", "task = 'toy'\nlabels = ['dark', 'light']\n" + keys);
    return Build(folder_ / "toy.onnx", folder_ / "toy.assay",
                 {.recipe = folder_ / "toy.toml", .backend = "cpu"})
        .engine.verdict;
  }

  TemporaryFolder folder_;
};

TEST_F(ToyTaskTest, IsGated) {
  EXPECT_EQ(OutcomeOf(BuildWith(""), "results"), "pass: the shades agree");
  EXPECT_THAT(OutcomeOf(BuildWith("input.divide_by = 1"), "recipe"),
              StartsWith("fail: the brightness is above 1"));
  EXPECT_ERROR(BuildWith("cutt = 0.3"), "did you mean 'cut'?");
}

TEST_F(ToyTaskTest, RunsAndDraws) {
  ASSERT_TRUE(BuildWith("cut = 0.25").passed());
  const Result result = Engine(folder_ / "toy.assay").Run(Shade(100));
  EXPECT_EQ(NameOf(result.task), "toy");
  EXPECT_EQ(FormatJson(result), R"({"shade":"light"})");
  const Picture drawn = DrawResult(Shade(100), result);
  EXPECT_THAT(std::span(drawn.pixels).first(3), ElementsAre(0, 255, 0));
}

TEST_F(ToyTaskTest, IsScored) {
  ASSERT_TRUE(BuildWith("").passed());
  WritePicture(folder_ / "data/dark/1.png", Shade(10));
  WritePicture(folder_ / "data/dark/2.png", Shade(20));
  WritePicture(folder_ / "data/light/1.png", Shade(200));
  WritePicture(folder_ / "data/light/2.png", Shade(100));
  EXPECT_EQ(Evaluate(Engine(folder_ / "toy.assay"), folder_ / "data").metrics.at("accuracy"), 0.75);
}

}  // namespace
}  // namespace assay
