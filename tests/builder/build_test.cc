#include "assay/build.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "builder/stages.h"
#include "engine/engine_file.h"
#include "support/graph_builder.h"
#include "support/tensors.h"
#include "support/testing.h"
#include "support/verdicts.h"

namespace assay {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

class BuilderTest : public testing::Test {
 protected:
  // "Relu" keeps rows apart. "CumSum" adds each row to the next, as a model does whose first axis is time.
  std::filesystem::path Model(const std::string& op, int64_t batch = kOpen,
                              const Attributes& attributes = {}) const {
    GraphBuilder builder;
    std::vector<ValueId> operands = {builder.Input({batch, 2})};
    if (op == "CumSum") operands.push_back(builder.Constant(Tensor::From<int64_t>({}, {0})));
    Graph graph = builder.Finish({builder.Add(op, operands, attributes)});
    graph.values[operands[0]].name = "x";
    WriteFileAtomically(folder_ / "model.onnx", WriteOnnx(graph, true));
    return folder_ / "model.onnx";
  }

  std::vector<float> Answer(const Shape& shape, const std::vector<float>& values) const {
    const Engine engine(engine_, {.warn = [](const std::string& /*warning*/) {}});
    return FloatsOf(engine.Run({{"x", Tensor::From(shape, values)}}).begin()->second);
  }

  TemporaryFolder folder_;
  std::filesystem::path engine_ = folder_ / "model.assay";
};

TEST_F(BuilderTest, IndependentRowsAreSplitAndPaddedWithOrWithoutTheGate) {
  for (const bool verify : {true, false}) {
    for (const int64_t batch : {kOpen, int64_t{2}}) {
      ASSERT_TRUE(Build(Model("Relu", batch), engine_, {.verify = verify}).engine.verdict.passed());
      EXPECT_THAT(Answer({3, 2}, {1, -2, 3, 4, -5, 6}), ElementsAre(1, 0, 3, 4, 0, 6));
    }
  }
}

TEST_F(BuilderTest, DependentRowsAreNeverSplitWithOrWithoutTheGate) {
  for (const bool verify : {true, false}) {
    const Verdict verdict = Build(Model("CumSum"), engine_, {.verify = verify}).engine.verdict;
    EXPECT_THAT(OutcomeOf(verdict, "batch"),
                StartsWith(verify ? "warn: the rows of 'x' affect each other" : "skipped"));
    EXPECT_THAT(Answer({1, 2}, {1, 2}), ElementsAre(1, 2));
    EXPECT_ERROR(Answer({2, 2}, {1, 2, 3, 4}), "the rows of 'x' affect each other");
  }
}

TEST_F(BuilderTest, RowsThatDependOnLaterRowsAreNeverSplit) {
  for (const bool verify : {true, false}) {
    Build(Model("CumSum", kOpen, {{"reverse", int64_t{1}}}), engine_, {.verify = verify});
    EXPECT_ERROR(Answer({2, 2}, {1, 2, 3, 4}), "the rows of 'x' affect each other");
  }
}

TEST_F(BuilderTest, AManifestWithANullValueIsDamaged) {
  Build(Model("Relu"), engine_);
  const nlohmann::json whole = nlohmann::json::parse(FormatManifest(ReadEngineFile(engine_).manifest));
  for (const char* path : {"/batched", "/examples", "/examples/0/result_limit"}) {
    nlohmann::json damaged = whole;
    damaged.at(nlohmann::json::json_pointer(path)) = nullptr;
    EXPECT_ERROR(ParseManifest(damaged.dump()), "its manifest is damaged: type must be");
  }
}

TEST_F(BuilderTest, ACameraMayNotHaveTheNameOfAnotherInput) {
  GraphBuilder builder;
  const ValueId frame = builder.Input({1, 3, 8, 8});
  const ValueId state = builder.Input({1, 3});
  const ValueId colors = builder.Add("Flatten", {builder.Add("GlobalAveragePool", {frame})});
  Graph graph = builder.Finish({builder.Add("Add", {colors, state})});
  graph.values[frame].name = "frame";
  graph.values[state].name = "state";
  WriteFileAtomically(folder_ / "model.onnx", WriteOnnx(graph));
  WriteFileAtomically(folder_ / "recipe.toml", "task = 'policy'\n[inputs.state]\nframes = ['frame']\n");
  EXPECT_ERROR(Build(folder_ / "model.onnx", engine_, {.recipe = folder_ / "recipe.toml"}),
               "the camera 'state' has the name of an input");
}

TEST_F(BuilderTest, AFixedBatchOfDependentRowsIsOnlyRunWhole) {
  Build(Model("CumSum", 2), engine_, {.verify = false});
  EXPECT_THAT(Answer({2, 2}, {1, 2, 3, 4}), ElementsAre(1, 2, 4, 6));
  EXPECT_ERROR(Answer({4, 2}, {1, 2, 3, 4, 5, 6, 7, 8}), "cannot be run 2 at a time");
}

TEST_F(BuilderTest, AFailedCheckWritesNoEngine) {
  const Verdict verdict = Build(Model("CumSum"), engine_, {.batch = BatchProfile{1, 2, 4}}).engine.verdict;
  EXPECT_THAT(OutcomeOf(verdict, "batch"), StartsWith("fail"));
  EXPECT_FALSE(std::filesystem::exists(engine_));
}

TEST_F(BuilderTest, BuildsAgainOnlyIfSomethingChanged) {
  EXPECT_FALSE(Build(Model("Relu"), engine_).up_to_date);
  EXPECT_TRUE(Build(Model("Relu"), engine_).up_to_date);
  EXPECT_FALSE(Build(Model("Relu"), engine_, {.precision = "fp16"}).up_to_date);
}

TEST_F(BuilderTest, BindingSettlesTheSignatureAndLoweringOnlyReadsIt) {
  const BuildOptions options = {.precision = "fp16", .batch = BatchProfile{1, 2, 4}};
  const BindResult bound = BindModel(Model("Relu"), options, "model.onnx");
  EXPECT_EQ(bound.model.signature.input_batch_axes.at("x"), 0);
  EXPECT_EQ(bound.model.signature.outputs.at(0).shape, (Shape{kOpen, 2}));
  EXPECT_EQ(Lower(bound, nullptr, options, Purpose::kBuild).precision.name, "fp16");
  EXPECT_EQ(Lower(bound, nullptr, {}, Purpose::kBuild).precision.name, "fp32");
}

}  // namespace
}  // namespace assay
