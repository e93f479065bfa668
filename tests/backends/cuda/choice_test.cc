// How a convolution's form and engine are chosen, over stand-ins for cuDNN's engines.
#include "backends/cuda/backend.h"
#include "backends/cuda/host_device.h"
#include "backends/cuda/run_session.h"
#include "backends/run_on_cpu.h"
#include "support/graph_builder.h"
#include "support/tensors.h"
#include "support/testing.h"

namespace assay::cuda {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Two equal layers, each of which reads one slice of a concatenation and writes the next.
Graph LayersInAConcat(bool half) {
  GraphBuilder builder;
  const ValueId x = builder.Input({kOpen, 5, 6, 8});
  const ValueId first = builder.Add("Relu", {builder.Add("Transpose", {x}, {{"perm", Ints{0, 3, 1, 2}}})});
  const ValueId second = builder.Conv(first, 8);
  const ValueId all = builder.Add("Concat", {first, second, builder.Conv(second, 8)}, {{"axis", int64_t{1}}});
  Graph graph = builder.Finish({builder.Add("Neg", {all})});
  for (Node& node : graph.nodes) node.half = half;
  return graph;
}

Graph TransposedLayer() {
  GraphBuilder builder;
  const ValueId x = builder.Add("Transpose", {builder.Input({kOpen, 5, 6, 8})}, {{"perm", Ints{0, 3, 1, 2}}});
  const ValueId grown = builder.Add(
      "ConvTranspose", {builder.Add("Relu", {x}), builder.Weights({8, 8, 2, 2})}, {{"strides", Ints{2, 2}}});
  Graph graph = builder.Finish({builder.Add("Softmax", {grown}, {{"axis", int64_t{1}}})});
  for (Node& node : graph.nodes) node.half = true;
  return graph;
}

std::vector<Tensor> InputsOf(int64_t batch) { return {Random(0).Floats({batch, 5, 6, 8})}; }

// Checks the answer, and returns how the first convolution was run.
std::string FormIn(Session& session, const Graph& graph, int64_t batch) {
  std::vector<StepTime> steps;
  EXPECT_TRUE(IsClose(RunSession(session, InputsOf(batch), &steps)[0],
                      Runtime(graph, {}).Run(InputsOf(batch))[0], 1e-2));
  return std::ranges::find_if(steps, [](const StepTime& step) { return step.flops > 0; })->operation;
}

std::string FormOn(const HostDevice& device, const Graph& graph, int64_t workspace = 0) {
  CompileOptions options = OptionsFor(InputsOf(1));
  options.workspace = workspace;
  return FormIn(*DeviceBackend(device).Compile(graph, options)->NewSession(), graph, 1);
}

TEST(CudaChoices, EachFormIsTakenWhenTheFasterOnesAreDeclined) {
  const Graph graph = LayersInAConcat(false);
  EXPECT_EQ(FormOn(HostDevice(Accepts::kEverything), graph), "Conv 3x3 cudnn fused (engine 0)");
  EXPECT_EQ(FormOn(HostDevice(Accepts::kDenseOnly), graph), "Conv 3x3 cudnn fused, dense (engine 0)");
  EXPECT_EQ(FormOn(HostDevice(Accepts::kUnfusedOnly), graph), "Conv 3x3 cudnn, dense (engine 0)");
  EXPECT_EQ(FormOn(HostDevice(Accepts::kNothing), graph),
            "Conv 3x3 direct (no cuDNN engine: it takes nothing)");
}

TEST(CudaChoices, InFp16OurKernelSavesTheCopiesThatCudnnWouldNeed) {
  const Graph graph = LayersInAConcat(true);
  EXPECT_EQ(FormOn(HostDevice(Accepts::kEverything), graph),
            "Conv 3x3 cudnn fused fp16 (engine 0, tensor cores)");
  EXPECT_EQ(FormOn(HostDevice(Accepts::kDenseOnly), graph), "Conv 3x3 mma fp16 (our kernel, tensor cores)");
}

TEST(CudaChoices, AGenericFusedEngineLosesToTensorCoresWithASeparateEpilogue) {
  const HostDevice device(Accepts::kEverything, {{.uses_tensor_cores = false}, {.takes_fused = false}});
  EXPECT_EQ(FormOn(device, TransposedLayer()), "ConvTranspose 2x2 cudnn fp16 (engine 1, tensor cores)");
}

TEST(CudaChoices, FormsAreTimedAgainstEachOther) {
  const HostDevice device(Accepts::kEverything, {{.launches = 5}, {.takes_fused = false}});
  EXPECT_EQ(FormOn(device, LayersInAConcat(false)), "Conv 3x3 cudnn (engine 1)");
}

TEST(CudaChoices, AFasterEngineThatIsFaultyIsPassedOverAndNamed) {
  const std::map<HostEngine::Fault, std::string> reasons = {
      {HostEngine::kWrongAnswer, "it gave a wrong answer"},
      {HostEngine::kWritesNothing, "it gave a wrong answer"},
      {HostEngine::kFailsToRun, "its kernel does not launch"},
      {HostEngine::kFailsToPlan, "its kernel does not compile"}};
  for (const auto& [fault, reason] : reasons) {
    for (const Graph& graph : {LayersInAConcat(false), TransposedLayer()}) {
      EXPECT_THAT(FormOn(HostDevice(Accepts::kEverything, {{.fault = fault}, {.launches = 2}}), graph),
                  HasSubstr("(engine 1"));
      EXPECT_THAT(FormOn(HostDevice(Accepts::kEverything, {{.fault = fault}}), graph),
                  HasSubstr("(no cuDNN engine: engine 0: " + reason));
    }
  }
}

TEST(CudaChoices, AnEngineThatNeedsTooMuchWorkspaceIsNotTaken) {
  EXPECT_THAT(FormOn(HostDevice(Accepts::kEverything), LayersInAConcat(false), 64),
              HasSubstr("over --workspace"));
}

// The first engine is the fastest, and has to be compiled.
HostDevice CompilingDevice() {
  return HostDevice(Accepts::kEverything, {{.needs_compiling = true}, {.launches = 2}});
}

TEST(CudaChoices, EqualLayersShareAPlanAndLoadingCompilesNothing) {
  const Graph graph = LayersInAConcat(false);
  HostDevice device = CompilingDevice();
  CompileOptions options = OptionsFor(InputsOf(1));
  options.cache = DeviceBackend(device).Compile(graph, options)->Cache();
  EXPECT_EQ(device.TakeCounts().compiled, 2);  // One layer's allowance: the engine in two of its forms.

  const std::unique_ptr<Program> loaded = DeviceBackend(device).Compile(graph, options);
  for (int session = 0; session < 2; ++session)
    EXPECT_EQ(FormIn(*loaded->NewSession(), graph, 1), "Conv 3x3 cudnn fused (engine 0)");
  const HostDevice::Counts counts = device.TakeCounts();
  EXPECT_THAT((std::array{counts.listed, counts.compiled}), ElementsAre(0, 0));
  EXPECT_EQ(loaded->Cache(), options.cache);
}

TEST(CudaChoices, NoRequestCompilesWhateverItsBatch) {
  const Graph graph = LayersInAConcat(false);
  HostDevice device = CompilingDevice();
  CompileOptions options = OptionsFor(InputsOf(2));
  options.least_shapes = {InputsOf(1)[0].shape()};
  options.greatest_shapes = {InputsOf(4)[0].shape()};
  const std::unique_ptr<Program> program = DeviceBackend(device).Compile(graph, options);
  device.TakeCounts();
  const std::unique_ptr<Session> session = program->NewSession();
  for (const int batch : {1, 2, 4}) EXPECT_THAT(FormIn(*session, graph, batch), HasSubstr("(engine 0)"));
  EXPECT_THAT(FormIn(*session, graph, 3), HasSubstr("(engine 1)"));
  EXPECT_EQ(device.TakeCounts().compiled, 0);
}

TEST(CudaChoices, ACacheThatDoesNotFitIsChosenAgain) {
  const Graph graph = LayersInAConcat(false);
  CompileOptions options = OptionsFor(InputsOf(1));
  const HostDevice other(Accepts::kEverything, {{.launches = 2}, {}});
  const std::string for_engine_1 = DeviceBackend(other).Compile(graph, options)->Cache();
  const HostDevice device(Accepts::kEverything);
  for (const std::string& cache :
       {for_engine_1, for_engine_1.substr(0, 30), std::string("3 false false true\n")}) {
    options.cache = cache;
    EXPECT_EQ(FormIn(*DeviceBackend(device).Compile(graph, options)->NewSession(), graph, 1),
              "Conv 3x3 cudnn fused (engine 0)");
  }
}

}  // namespace
}  // namespace assay::cuda
