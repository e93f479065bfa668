// Whole graphs on the cpu back end, against unoptimised ONNX Runtime.
#include <gmock/gmock.h>

#include <numeric>

#include "backends/random_graph.h"
#include "backends/run_on_cpu.h"
#include "graph/validate.h"
#include "support/graph_builder.h"
#include "support/tensors.h"

namespace assay {
namespace {

std::string Listing(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    text += "\n" + node.Describe() + " of " + DescribeOperands(graph, node);
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* word = std::get_if<std::string>(&attribute)) text += " " + *word;
      if (const auto* list = std::get_if<Ints>(&attribute))
        text += " " + name + testing::PrintToString(*list);
      if (const auto* number = std::get_if<int64_t>(&attribute))
        text += " " + name + "=" + std::to_string(*number);
    }
  }
  return text;
}

std::vector<std::string> StepsOnCpu(const Graph& graph) {
  std::vector<Tensor> inputs;
  for (const Shape& shape : InputShapesOf(graph)) inputs.emplace_back(DataType::kFloat32, shape);
  std::vector<StepTime> profile;
  CpuBackend().Compile(graph, OptionsFor(inputs))->NewSession()->Run(OnHost(inputs), &profile);
  std::vector<std::string> steps;
  for (const StepTime& step : profile) steps.push_back(step.operation);
  return steps;
}

void ExpectReferenceAnswers(const Graph& graph, Random& random) {
  SCOPED_TRACE(Listing(graph));
  std::vector<Tensor> inputs;
  for (const Shape& shape : InputShapesOf(graph)) inputs.push_back(random.Floats(shape));
  std::vector<Tensor> expected;
  std::vector<Tensor> actual;
  ASSERT_NO_THROW(expected = Runtime(graph, {}).Run(inputs));
  ASSERT_NO_THROW(actual = RunOnCpu(graph, inputs, random.Between(1, 2)));
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(IsClose(actual[i], expected[i], expected[i].type() == DataType::kFloat32 ? 1e-4 : 0))
        << "in " << graph.values[graph.outputs[i]].name;
  }
}

TEST(CpuGraphs, RandomOnesGiveTheReferenceAnswers) {
  ForEachSeed(1500, [](Random& random) { ExpectReferenceAnswers(RandomGraph(random), random); });
}

TEST(CpuGraphs, TheOperatorsOfTransformersAndDetectorsGiveTheReferenceAnswers) {
  ForEachSeed(600, [](Random& random) { ExpectReferenceAnswers(RandomOperator(random), random); });
}

TEST(CpuGraphs, EverySpellingOfAttentionIsOneStepWithTheReferenceAnswers) {
  ForEachSeed(200, [](Random& random) {
    const Graph graph = RandomAttention(random);
    ExpectReferenceAnswers(graph, random);
    const std::vector<std::string> steps = StepsOnCpu(graph);
    EXPECT_EQ(std::ranges::count(steps, "Attention"), 1) << Listing(graph);
    EXPECT_EQ(std::ranges::count(steps, "MatMul"), 0);
  });
}

TEST(CpuGraphs, AttentionWhoseWeightsAreAlsoReadStaysApart) {
  GraphBuilder builder;
  const ValueId weights =
      builder.Add("Softmax", {builder.Add("MatMul", {builder.Input({2, 5, 4}), builder.Input({2, 4, 6})})});
  const Graph graph = builder.Finish({builder.Add("MatMul", {weights, builder.Input({2, 6, 3})}), weights});
  Random random(0);
  ExpectReferenceAnswers(graph, random);
  EXPECT_EQ(std::ranges::count(StepsOnCpu(graph), "Attention"), 0);
}

TEST(CpuGraphs, APyramidsUpsampledHalfIsConvolvedWhileItIsSmall) {
  ForEachSeed(8, [](Random& random) {
    GraphBuilder builder;
    const ValueId scales = builder.Constant(Tensor::From<float>({4}, {1, 1, 2, 2}));
    std::vector parts = {builder.Input({2, 3, 6, 8}),
                         builder.Add("Resize", {builder.Input({2, 7, 3, 4}), kNoValue, scales},
                                     {{"mode", random.Pick({"nearest", "linear"})}})};
    if (random.OneIn(2)) std::swap(parts[0], parts[1]);
    const ValueId both = builder.Add("Concat", parts, {{"axis", int64_t{1}}});
    const Graph graph = builder.Finish({builder.Add(
        "Relu", {builder.Add("Conv", {both, builder.Weights({5, 10, 1, 1}), builder.Weights({5})})})});
    ExpectReferenceAnswers(graph, random);
    EXPECT_EQ(std::ranges::count(StepsOnCpu(graph), "Conv 1x1 gemm +add +relu"), 1);
  });
}

TEST(CpuGraphs, ScalingAndAnActivationReachTheirLayerThroughViews) {
  GraphBuilder builder;
  const ValueId rows =
      builder.Add("Reshape", {builder.Conv(builder.Input({1, 2, 3, 2}), 6), builder.List({1, 6, 6})});
  const ValueId tokens = builder.Add("Transpose", {rows}, {{"perm", Ints{0, 2, 1}}});
  const Graph graph =
      builder.Finish({builder.Add("Relu", {builder.Add("Mul", {tokens, builder.Weights({6})})})});
  Random random(0);
  ExpectReferenceAnswers(graph, random);
  EXPECT_THAT(StepsOnCpu(graph), testing::Not(testing::Contains(testing::AnyOf("Mul", "Activation relu"))));
}

TEST(CpuGraphs, ADenseBlockCostsNoCopy) {
  GraphBuilder builder;
  const ValueId x = builder.Input({1, 4, 5, 5});
  std::vector features = {builder.Conv(x, 3)};
  for (int layer = 0; layer < 5; ++layer)
    features.push_back(builder.Conv(builder.Add("Concat", features, {{"axis", int64_t{1}}}), 2));
  const Graph graph = builder.Finish({features.back()});
  Random random(0);
  ExpectReferenceAnswers(graph, random);
  EXPECT_EQ(std::ranges::count(StepsOnCpu(graph), "Copy"), 0);
}

TEST(CpuGraphs, OnnxsAttentionGivesZerosWhereEveryKeyIsMasked) {
  GraphBuilder builder(23);
  const ValueId x = builder.Input({1, 1, 2, 1});
  Tensor mask(DataType::kBool, {2, 2});
  mask.values<bool>()[1] = true;
  const Graph graph = builder.Finish({builder.Add("Attention", {x, x, x, builder.Constant(mask)})});
  EXPECT_THAT(FloatsOf(RunOnCpu(graph, {Tensor::From<float>({1, 1, 2, 1}, {3, 5})})[0]),
              testing::ElementsAre(5, 0));
}

TEST(CpuGraphs, TheSmallestAreNeverNan) {
  GraphBuilder builder;
  const Graph graph = builder.Finish(
      builder.AddWithOutputs(2, "TopK", {builder.Input({4}), builder.List({2})}, {{"largest", int64_t{0}}}));
  EXPECT_THAT(FloatsOf(RunOnCpu(graph, {Tensor::From<float>({4}, {1, NAN, 3, 0})})[1]),
              testing::ElementsAre(3, 0));
}

TEST(CpuGraphs, ACastBetweenFp16AndIntegersIsDeclined) {
  for (const auto& [from, to] :
       {std::pair(DataType::kFloat16, DataType::kInt64), std::pair(DataType::kInt64, DataType::kFloat16)}) {
    GraphBuilder builder;
    const Graph graph =
        builder.Finish({builder.Add("Cast", {builder.Input({3}, from)}, {{"to", static_cast<int64_t>(to)}})});
    EXPECT_THAT(CpuBackend().Unsupported(graph, OptionsFor({Tensor(from, {3})})),
                testing::ElementsAre(testing::HasSubstr("float16's own rounding")));
  }
}

TEST(CpuGraphs, AnIndexOutsideItsAxisIsAnError) {
  GraphBuilder builder;
  const ValueId indices = builder.Input({2}, DataType::kInt64);
  const Graph graph = builder.Finish({builder.Add("Gather", {builder.Weights({5, 3}), indices})});
  EXPECT_EQ(RunOnCpu(graph, {Tensor::From<int64_t>({2}, {-5, 4})})[0].shape(), (Shape{2, 3}));
  for (const int64_t index : {int64_t{5}, int64_t{-6}, INT64_MAX}) {
    EXPECT_THAT([&] { RunOnCpu(graph, {Tensor::From<int64_t>({2}, {0, index})}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("outside its axis of length 5")));
  }
}

TEST(CpuGraphs, IntegersThatFloatsCouldRoundOrThatCouldWrapAreDeclined) {
  const auto reasons = [](DataType type, const std::string& op, int64_t operand) {
    GraphBuilder builder;
    const ValueId constant = builder.Constant(Tensor::From<int64_t>({}, {operand}).As(type));
    const Graph graph = builder.Finish({builder.Add(op, {builder.Input({3}, type), constant})});
    return CpuBackend().Unsupported(graph, OptionsFor({Tensor(type, {3})}));
  };
  using testing::ElementsAre, testing::HasSubstr, testing::IsEmpty;
  EXPECT_THAT(reasons(DataType::kInt64, "Add", 1), ElementsAre(HasSubstr("exact arithmetic")));
  EXPECT_THAT(reasons(DataType::kInt32, "Max", 1), ElementsAre(HasSubstr("exact arithmetic")));
  EXPECT_THAT(reasons(DataType::kInt64, "Equal", 1 << 24), ElementsAre(HasSubstr("exact arithmetic")));
  EXPECT_THAT(reasons(DataType::kUint8, "Add", 1), ElementsAre(HasSubstr("overflow uint8")));
  EXPECT_THAT(reasons(DataType::kInt16, "Div", 0), ElementsAre(HasSubstr("could be 0")));
  EXPECT_THAT(reasons(DataType::kInt64, "Equal", 7), IsEmpty());
  EXPECT_THAT(reasons(DataType::kUint8, "Div", 3), IsEmpty());
}

TEST(CpuGraphs, GatherTakesRunsOfIndicesAndReduceL2GivesLengths) {
  Random random(0);
  Ints ramp(100);
  std::iota(ramp.begin(), ramp.end(), 3);
  for (const Ints& indices : {ramp, Ints{5, 5, 5, -1, -3, -5, 0}, Ints{9, 2}}) {
    GraphBuilder builder;
    const ValueId taken =
        builder.Add("Gather", {builder.Input({2, 110, 3}), builder.List(indices)}, {{"axis", int64_t{1}}});
    ExpectReferenceAnswers(builder.Finish({taken, builder.Add("ReduceL2", {taken, builder.List({1})})}),
                           random);
  }
}

TEST(CpuGraphs, PaddingBeforeAnAverageCountsAsZeros) {
  GraphBuilder builder;
  const ValueId padded =
      builder.Add("Pad", {builder.Input({1, 1, 3, 3}), builder.List({0, 0, 1, 1, 0, 0, 1, 1})});
  const Graph graph = builder.Finish({builder.Add("AveragePool", {padded}, {{"kernel_shape", Ints{3, 3}}})});
  const Tensor ones = Tensor::From({1, 1, 3, 3}, std::vector(9, 1.0F));
  EXPECT_FLOAT_EQ(FloatsOf(RunOnCpu(graph, {ones})[0])[0], 4.0F / 9);
}

TEST(CpuGraphs, AnAverageThatIncludesPaddingCountsItOnOneSideToo) {
  GraphBuilder builder;
  const Attributes attributes = {
      {"kernel_shape", Ints{3, 1}}, {"pads", Ints{0, 0, 1, 0}}, {"count_include_pad", int64_t{1}}};
  const Graph graph = builder.Finish({builder.Add("AveragePool", {builder.Input({1, 1, 3, 1})}, attributes)});
  const Tensor actual = RunOnCpu(graph, {Tensor::From<float>({1, 1, 3, 1}, {3, 3, 3})})[0];
  EXPECT_TRUE(IsClose(actual, Tensor::From<float>({1, 1, 2, 1}, {3, 2}), 1e-6));
}

TEST(CpuGraphs, ResizeTurnsARampAsEachCoordinateModeSays) {
  const std::map<std::string, std::vector<float>> ramps = {{"half_pixel", {0, 0.25F, 0.75F, 1}},
                                                           {"align_corners", {0, 1.0F / 3, 2.0F / 3, 1}},
                                                           {"asymmetric", {0, 0.5F, 1, 1}}};
  for (const auto& [mode, ramp] : ramps) {
    GraphBuilder builder;
    const ValueId resized =
        builder.Add("Resize", {builder.Input({1, 1, 1, 2}), kNoValue, kNoValue, builder.List({1, 1, 1, 4})},
                    {{"mode", "linear"}, {"coordinate_transformation_mode", mode}});
    const Tensor actual = RunOnCpu(builder.Finish({resized}), {Tensor::From<float>({1, 1, 1, 2}, {0, 1})})[0];
    EXPECT_TRUE(IsClose(actual, Tensor::From({1, 1, 1, 4}, ramp), 1e-6)) << mode;
  }
}

TEST(CpuGraphs, AScaleTooSmallToAddAPixelGivesTheReferenceAnswers) {
  Random random(0);
  for (const int64_t width : {4, 9}) {  // The first keeps the whole shape, and the second only the height.
    GraphBuilder builder;
    const ValueId scales = builder.Constant(Tensor::From<float>({4}, {1, 1, 1.2F, 1.2F}));
    const ValueId resized =
        builder.Add("Resize", {builder.Input({1, 1, 4, width}), kNoValue, scales}, {{"mode", "linear"}});
    ExpectReferenceAnswers(builder.Finish({resized}), random);
  }
}

TEST(CpuGraphs, ResizeByScalesGivesTheReferenceAnswersInEachOpset) {
  ForEachSeed(200, [](Random& random) {
    const int opset = random.Pick({9, 10, 11, 13, 19});
    GraphBuilder builder(opset);
    const auto scale = [&] {
      return opset == 9 ? random.Pick({1.5F, 2.0F, 3.0F}) : random.Pick({0.5F, 0.75F, 1.5F, 2.0F});
    };
    std::vector<ValueId> inputs = {builder.Input({1, 2, random.Between(2, 9), random.Between(2, 9)}),
                                   builder.Constant(Tensor::From<float>({4}, {1, 1, scale(), scale()}))};
    if (opset >= 11) inputs.insert(inputs.begin() + 1, builder.Weights({0}));
    const Attributes attributes = {{"mode", random.Pick({"nearest", "linear"})}};
    ExpectReferenceAnswers(
        builder.Finish({builder.Add(opset == 9 ? "Upsample" : "Resize", inputs, attributes)}), random);
  });
}

}  // namespace
}  // namespace assay
