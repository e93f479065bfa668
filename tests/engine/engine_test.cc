#include "assay/engine.h"

#include <dlfcn.h>

#include <thread>

#include "assay/build.h"
#include "assay/executor.h"
#include "backends/onnxruntime/runtime.h"
#include "backends/registry.h"
#include "base/files.h"
#include "engine/batching.h"
#include "engine/pipeline.h"
#include "support/graph_builder.h"
#include "support/tensors.h"
#include "support/testing.h"

namespace assay {
namespace {

// middle = relu(conv(x)), y = conv(middle) + x, with an open batch.
class SmallModel : public testing::Test {
 protected:
  SmallModel() {
    setenv("ASSAY_MODULE_PATH", MODULE_FOLDER, 1);
    GraphBuilder builder;
    const ValueId x = builder.Input({kOpen, 3, 9, 7});
    const ValueId middle = builder.Add("Relu", {builder.Conv(x, 8)});
    const ValueId y = builder.Add("Add", {builder.Conv(middle, 3), x});
    graph_ = builder.Finish({y});
    graph_.values[x].name = "x";
    graph_.values[middle].name = "middle";
    graph_.values[y].name = "y";
  }

  static NamedTensors Inputs(int batch, int tag) { return {{"x", Random(tag).Floats({batch, 3, 9, 7})}}; }

  void ExpectReference(const NamedTensors& inputs, const NamedTensors& outputs) const {
    EXPECT_TRUE(IsClose(outputs.at("y"), Runtime(graph_, {}).Run(inputs).at("y"), 1e-5));
  }

  PipelineSpec WithStages(const std::vector<StageInfo>& stages) const {
    return {{graph_.Describe(graph_.inputs), graph_.Describe(graph_.outputs), {1, 2, 8}, {{"x", 0}}}, stages};
  }

  // Returns the number of uploads and downloads.
  int CheckTwoStages(const std::string& first, const std::string& second) const {
    const Pipeline pipeline(graph_,
                            WithStages({{first, {"x"}, {"middle"}}, {second, {"middle", "x"}, {"y"}}}), {});
    void* module = dlopen(MODULE_FOLDER "/libassay_mock.so", RTLD_NOW);
    auto* take_count = reinterpret_cast<int (*)()>(dlsym(module, "TakeTransferCount"));
    take_count();
    ExpectReference(Inputs(3, 0), pipeline.Run(Inputs(3, 0)));
    return take_count();
  }

  Engine Built(const std::string& backend) const {
    WriteFileAtomically(folder_ / "model.onnx", WriteOnnx(graph_));
    const BuildOptions options = {.backend = backend, .batch = BatchProfile{2, 4, 8}, .threads = 2};
    Build(folder_ / "model.onnx", folder_ / "model.assay", options);
    return Engine(folder_ / "model.assay", {.threads = 2});
  }

  TemporaryFolder folder_;
  Graph graph_;
};

TEST_F(SmallModel, TensorsMoveBetweenStagesOnlyWhenTheDeviceChanges) {
  EXPECT_EQ(CheckTwoStages("cpu", "mock"), 3);
  EXPECT_EQ(CheckTwoStages("mock", "cpu"), 2);
  EXPECT_EQ(CheckTwoStages("mock", "onnxruntime"), 2);
  EXPECT_EQ(CheckTwoStages("mock", "mock"), 2);  // `middle` stays on the device.
}

TEST_F(SmallModel, AStageCannotReadWhatNoEarlierOneComputes) {
  EXPECT_ERROR(Pipeline(graph_, WithStages({{"cpu", {"middle", "x"}, {"y"}}}), {}),
               "no stage computes 'middle'");
}

TEST_F(SmallModel, ModulesAreListedAndOneOfAnotherVersionIsRefused) {
  EXPECT_THAT(BackendNames(), testing::IsSupersetOf({"cpu", "mock", "stale", "onnxruntime"}));
  EXPECT_EQ(FindBackend("mock").Target(), "scrambler");
  EXPECT_ERROR(FindBackend("stale"), "was built for Assay 0.0.0");
  EXPECT_ERROR(FindBackend("mok"), "there is no back end 'mok'");
}

TEST_F(SmallModel, AnExecutorGivesTheSameAnswersAtAnyDemand) {
  const Executor executor(Built("cpu"));
  EXPECT_EQ(executor.DemandOf(63), Demand::kLow);
  EXPECT_EQ(executor.DemandOf(64), Demand::kHigh);  // Four batches of 8 for each of 2 threads.
  for (const Demand demand : {Demand::kLow, Demand::kHigh}) {
    std::vector<std::jthread> callers(executor.Workers(demand));
    for (int tag = 0; std::jthread& caller : callers)
      caller = std::jthread(
          [&, inputs = Inputs(3, tag++)] { ExpectReference(inputs, executor.Run(inputs, demand)); });
  }
  EXPECT_ERROR(executor.Run({}, Demand::kLow), "input 'x' is missing");
  EXPECT_EQ(executor.CurrentDemand(), Demand::kLow);
}

TEST(BatchingTest, EachInputHasItsOwnBatchAxisOrNone) {
  const Signature signature = {
      .inputs = {{"state", DataType::kFloat32, {2, kOpen}}, {"gain", DataType::kFloat32, {1}}},
      .input_batch_axes = {{"state", 1}}};
  const NamedTensors inputs = BindInputs(
      signature,
      {{"state", Tensor::From<float>({2, 3}, {1, 2, 3, 4, 5, 6})}, {"gain", Tensor::From<float>({1}, {7})}});
  EXPECT_EQ(CountSamples(signature, inputs), 3);
  const NamedTensors selected = SelectSamples(signature, inputs, std::vector<int64_t>{2, 0});
  EXPECT_THAT(FloatsOf(selected.at("state")), testing::ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(FloatsOf(selected.at("gain")), testing::ElementsAre(7));
  EXPECT_THAT(InputShapes(signature, 5), testing::ElementsAre(Shape{2, 5}, Shape{1}));
}

class OnBackend : public SmallModel, public testing::WithParamInterface<const char*> {};

// The last two are outside the profile, and so are padded and split.
TEST_P(OnBackend, ABatchLeavesNothingBehindForTheNext) {
  const Engine engine = Built(GetParam());
  EXPECT_EQ(engine.info().backend, GetParam());
  std::vector<std::pair<NamedTensors, NamedTensors>> runs;
  for (const int batch : {8, 2, 8, 1, 17}) {
    const NamedTensors inputs = Inputs(batch, static_cast<int>(runs.size()));
    runs.emplace_back(inputs, engine.Run(inputs));
  }
  for (const auto& [inputs, outputs] : runs) ExpectReference(inputs, outputs);
}

TEST_P(OnBackend, FourThreadsSharingAnEngineGetTheSerialAnswers) {
  constexpr int kThreads = 4;
  constexpr int kRuns = 100;
  const Engine engine = Built(GetParam());
  const auto run = [&](int tag) { return engine.Run(Inputs(2 + (tag % 7), tag)).at("y"); };
  std::vector<Tensor> results(kRuns);
  std::vector<std::jthread> threads;
  for (int first = 0; first < kThreads; ++first) {
    threads.emplace_back([&, first] {
      for (int tag = first; tag < kRuns; tag += kThreads) results[tag] = run(tag);
    });
  }
  threads.clear();
  for (int tag = 0; tag < kRuns; ++tag) EXPECT_TRUE(IsClose(results[tag], run(tag), 0)) << tag;
}

INSTANTIATE_TEST_SUITE_P(Each, OnBackend, testing::Values("cpu", "onnxruntime", "mock"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace assay
