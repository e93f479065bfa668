// The cuda back end's logic and kernel bodies, on the host, against unoptimised ONNX Runtime.
#include "backends/cuda/backend.h"
#include "backends/cuda/host_device.h"
#include "backends/cuda/run_session.h"
#include "backends/cuda/waves.h"
#include "backends/random_graph.h"
#include "backends/run_on_cpu.h"
#include "support/graph_builder.h"
#include "support/tensors.h"

namespace assay::cuda {
namespace {

void ExpectReferenceAnswers(const Graph& graph, Random& random, Accepts accepts, double tolerance) {
  std::vector<Tensor> inputs;
  for (const Shape& shape : InputShapesOf(graph)) inputs.push_back(random.Floats(shape));
  const HostDevice device(accepts);
  const std::vector<Tensor> expected = Runtime(graph, {}).Run(inputs);
  const std::vector<Tensor> actual =
      RunSession(*DeviceBackend(device).Compile(graph, OptionsFor(inputs))->NewSession(), inputs);
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(IsClose(actual.at(i), expected[i], expected[i].type() == DataType::kFloat32 ? tolerance : 0))
        << "output " << i;
}

Accepts AnyLibraries(Random& random) {
  return random.Pick({Accepts::kEverything, Accepts::kDenseOnly, Accepts::kUnfusedOnly, Accepts::kNothing});
}

// Two layers that write into a concat, attention over its pixels, and a residual.
Graph Network(int64_t batch) {
  GraphBuilder builder;
  const ValueId x = builder.Input({batch, 3, 5, 6});
  const ValueId left = builder.Add("Relu", {builder.Conv(x, 8)});
  const ValueId both = builder.Add("Concat", {left, builder.Add("Add", {builder.Conv(left, 8), left})},
                                   {{"axis", int64_t{1}}});
  const ValueId tokens = builder.Add("Reshape", {builder.Conv(both, 5), builder.List({0, 5, 30})});
  const ValueId scores =
      builder.Add("MatMul", {builder.Add("Transpose", {tokens}, {{"perm", Ints{0, 2, 1}}}), tokens});
  return builder.Finish({builder.Add(
      "MatMul", {tokens, builder.Add("Softmax", {builder.Add("Mul", {scores, builder.Scalar(0.01F)})})})});
}

TEST(CudaGraphs, RandomOnesGiveTheReferenceAnswersWhateverTheLibrariesAccept) {
  ForEachSeed(1200, [](Random& random) {
    ExpectReferenceAnswers(RandomGraph(random), random, AnyLibraries(random), 1e-4);
  });
}

TEST(CudaGraphs, TheOperatorsOfTransformersAndDetectorsGiveTheReferenceAnswers) {
  ForEachSeed(600, [](Random& random) {
    ExpectReferenceAnswers(RandomOperator(random), random, AnyLibraries(random), 1e-4);
  });
  ForEachSeed(100, [](Random& random) {
    ExpectReferenceAnswers(RandomAttention(random), random, AnyLibraries(random), 1e-4);
  });
}

TEST(CudaGraphs, AnyMixOfFp16AndFp32StaysWithinFp16Rounding) {
  ForEachSeed(60, [](Random& random) {
    Graph graph = Network(random.Between(1, 3));
    for (Node& node : graph.nodes) node.half = random.Between(0, 3) > 0;
    ExpectReferenceAnswers(graph, random, AnyLibraries(random), 1e-2);
  });
}

// Ragged channels and sizes, every kind of window, and operands that are slices or not yet NHWC.
TEST(CudaGraphs, TheTensorCoreKernelTakesAnyDenseConvolution) {
  ForEachSeed(80, [](Random& random) {
    const int64_t channels = random.Pick({1, 3, 8, 13, 16, 40});
    const int64_t filters = random.Pick({3, 5, 8, 24, 33, 40});
    const Ints window = {random.Between(1, 3), random.Between(1, 3)};
    GraphBuilder builder;
    const ValueId x =
        builder.Input({random.Between(1, 2), channels, random.Between(5, 8), random.Between(5, 8)});
    const auto conv = [&](ValueId input, int64_t depth, const Ints& size, const Attributes& attributes) {
      const ValueId weights = builder.Constant(random.Floats({filters, depth, size[0], size[1]}, 0.3F));
      return builder.Add("Conv", {input, weights, builder.Constant(random.Floats({filters}))}, attributes);
    };
    const ValueId first = builder.Add(
        "HardSwish",
        {conv(x, channels, window,
              {{"strides", Ints{random.Between(1, 2), random.Between(1, 2)}},
               {"dilations", Ints{random.Between(1, 2), random.Between(1, 2)}},
               {"pads", Ints{random.Between(0, 2), random.Between(0, 2), random.Between(0, 2), 1}}})});
    const ValueId second =
        builder.Add("Add", {conv(first, filters, {3, 3}, {{"pads", Ints{1, 1, 1, 1}}}), first});
    const ValueId both = builder.Add("Concat", {first, second}, {{"axis", int64_t{1}}});
    Graph graph = builder.Finish({conv(both, 2 * filters, {1, 1}, {})});
    for (Node& node : graph.nodes) node.half = true;

    const std::vector<Tensor> inputs = {random.Floats(InputShapesOf(graph)[0])};
    const HostDevice device(Accepts::kNothing);
    std::vector<StepTime> steps;
    const std::vector<Tensor> actual =
        RunSession(*DeviceBackend(device).Compile(graph, OptionsFor(inputs))->NewSession(), inputs, &steps);
    EXPECT_TRUE(IsClose(actual[0], Runtime(graph, {}).Run(inputs)[0], 5e-3));
    EXPECT_EQ(
        std::ranges::count_if(
            steps, [](const StepTime& step) { return step.operation.find("mma") != std::string::npos; }),
        3);
  });
}

TEST(CudaGraphs, AReplayIsRecordedAgainWhenALargerBatchMovesTheMemory) {
  const Graph graph = Network(kOpen);
  const HostDevice device(Accepts::kEverything);
  const auto program = DeviceBackend(device).Compile(graph, OptionsFor({Random(0).Floats({2, 3, 5, 6})}));
  const std::unique_ptr<Session> session = program->NewSession();
  for (int seed = 0; const int batch : {2, 8, 2, 2, 8}) {
    const std::vector<Tensor> inputs = {Random(++seed).Floats({batch, 3, 5, 6})};
    EXPECT_TRUE(IsClose(RunSession(*session, inputs)[0], Runtime(graph, {}).Run(inputs)[0], 1e-4))
        << "run " << seed;
  }
}

TEST(CudaGraphs, IndependentLightStepsShareALaunch) {
  GraphBuilder builder;
  const ValueId x = builder.Input({1, 8, 4, 4});
  std::vector<ValueId> branches;
  for (int branch = 0; branch < 3; ++branch)
    branches.push_back(builder.Add("Softmax", {builder.Conv(x, 8)}, {{"axis", int64_t{1}}}));
  Graph graph = builder.Finish(branches);
  FixShapes(graph, InputShapesOf(graph), EvaluateConstants);
  Simplify(graph);
  Plan plan = MakePlan(graph);
  const std::vector<size_t> waves = ArrangeInWaves(plan);

  std::set<size_t> softmax_waves;
  std::set<int64_t> positions;  // Of what they read and write, all of which is alive together.
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    if (!std::holds_alternative<SoftmaxOp>(plan.steps[i].operation)) continue;
    softmax_waves.insert(waves[i]);
    for (const View& view : {plan.steps[i].inputs[0], plan.steps[i].output})
      positions.insert(plan.buffers[view.buffer].position);
  }
  EXPECT_EQ(softmax_waves.size(), 1);
  EXPECT_EQ(positions.size(), 6);
}

}  // namespace
}  // namespace assay::cuda
