// The cuda back end's logic and kernel bodies, on the host, against unoptimised ONNX Runtime.
#include "backends/cuda/backend.h"
#include "backends/cuda/host_device.h"
#include "backends/random_graph.h"
#include "backends/run_on_cpu.h"
#include "support/graph_builder.h"
#include "support/tensors.h"

namespace assay::cuda {
namespace {

std::vector<Tensor> RunSession(Session& session, const std::vector<Tensor>& inputs,
                               std::vector<StepTime>* profile = nullptr) {
  std::vector<DeviceTensor> operands;
  for (const Tensor& input : inputs) operands.push_back({input});
  std::vector<Tensor> outputs;
  for (const DeviceTensor& output : session.Run(operands, profile)) outputs.push_back(output.tensor);
  return outputs;
}

void ExpectReferenceAnswers(const Graph& graph, Random& random, Libraries libraries, double tolerance) {
  std::vector<Tensor> inputs;
  for (const Shape& shape : InputShapesOf(graph)) inputs.push_back(random.Floats(shape));
  const HostDevice device(libraries);
  const std::vector<Tensor> expected = Runtime(graph, {}).Run(inputs);
  const std::vector<Tensor> actual =
      RunSession(*DeviceBackend(device).Compile(graph, OptionsFor(inputs))->NewSession(), inputs);
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(IsClose(actual.at(i), expected[i], tolerance)) << "output " << i;
}

Libraries AnyLibraries(Random& random) {
  return random.Pick(
      {Libraries::kEverything, Libraries::kDenseOnly, Libraries::kUnfusedOnly, Libraries::kNothing});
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

TEST(CudaGraphs, AnyMixOfFp16AndFp32StaysWithinFp16Rounding) {
  ForEachSeed(60, [](Random& random) {
    Graph graph = Network(random.Between(1, 3));
    for (Node& node : graph.nodes) node.half = random.Between(0, 3) > 0;
    ExpectReferenceAnswers(graph, random, AnyLibraries(random), 1e-2);
  });
}

TEST(CudaGraphs, EachFallbackIsTakenWhenTheOneBeforeIsDeclined) {
  const std::map<Libraries, std::string> operations = {
      {Libraries::kEverything, "Conv 3x3 cudnn fused fp16"},
      {Libraries::kDenseOnly, "Conv 3x3 cudnn fused, dense fp16"},
      {Libraries::kUnfusedOnly, "Conv 3x3 cudnn fp16"},
      {Libraries::kNothing, "Conv 3x3 direct fp16"}};
  Graph graph = Network(1);
  for (Node& node : graph.nodes) node.half = true;
  const std::vector<Tensor> inputs = {Random(0).Floats({1, 3, 5, 6})};
  for (const auto& [libraries, operation] : operations) {
    const HostDevice device(libraries);
    std::vector<StepTime> steps;
    RunSession(*DeviceBackend(device).Compile(graph, OptionsFor(inputs))->NewSession(), inputs, &steps);
    EXPECT_EQ(steps.at(1).operation, operation);  // The first step makes the input NHWC.
  }
}

TEST(CudaGraphs, AReplayIsRecordedAgainWhenALargerBatchMovesTheMemory) {
  const Graph graph = Network(kOpen);
  const HostDevice device(Libraries::kEverything);
  const auto program = DeviceBackend(device).Compile(graph, OptionsFor({Random(0).Floats({2, 3, 5, 6})}));
  const std::unique_ptr<Session> session = program->NewSession();
  for (int seed = 0; const int batch : {2, 8, 2, 2, 8}) {
    const std::vector<Tensor> inputs = {Random(++seed).Floats({batch, 3, 5, 6})};
    EXPECT_TRUE(IsClose(RunSession(*session, inputs)[0], Runtime(graph, {}).Run(inputs)[0], 1e-4))
        << "run " << seed;
  }
}

TEST(CudaGraphs, ChoicesComeBackFromTheCache) {
  const HostDevice device(Libraries::kEverything);
  CompileOptions options = OptionsFor({Random(0).Floats({1, 3, 5, 6})});
  EXPECT_EQ(DeviceBackend(device).Compile(Network(1), options)->Cache(), "0 8 channels\n");
  options.cache = "3 8 channels\n";
  EXPECT_EQ(DeviceBackend(device).Compile(Network(1), options)->Cache(), options.cache);
}

}  // namespace
}  // namespace assay::cuda
