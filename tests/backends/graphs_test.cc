// Whole graphs on the cpu back end, against unoptimised ONNX Runtime.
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
    EXPECT_TRUE(IsClose(actual[i], expected[i], 1e-4)) << "in " << graph.values[graph.outputs[i]].name;
  }
}

TEST(CpuGraphs, RandomOnesGiveTheReferenceAnswers) {
  ForEachSeed(1500, [](Random& random) { ExpectReferenceAnswers(RandomGraph(random), random); });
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
