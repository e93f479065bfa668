// The tensorrt back end's session, over a stand-in for the plan.
#include "backends/cuda/host_plan.h"
#include "backends/cuda/run_session.h"
#include "backends/tensorrt/session.h"
#include "base/difference.h"
#include "support/graph_builder.h"
#include "support/tensors.h"

namespace assay::tensorrt {
namespace {

struct PlanUnderTest {
  explicit PlanUnderTest(const std::string& op)
      : graph([&] {
          GraphBuilder builder;
          return builder.Finish({builder.Add(op, {builder.Add("Relu", {builder.Input({kOpen, 40})})})});
        }()),
        plan(graph, {{graph.values[graph.inputs[0]].name, DataType::kFloat32, {1, 40}, {2, 40}, {8, 40}}},
             [this](const std::vector<Tensor>& inputs) { return Runtime(graph, {}).Run(inputs); }) {}

  // Checks each answer, and returns how many times TensorRT was asked to enqueue the plan.
  int EnqueuesFor(std::initializer_list<int> batches) {
    for (const int batch : batches) {
      const std::vector<Tensor> inputs = {random.Floats({batch, 40})};
      EXPECT_TRUE(AreIdentical(RunSession(*session, inputs)[0], Runtime(graph, {}).Run(inputs)[0]));
    }
    return plan.enqueues.exchange(0);
  }

  Graph graph;
  HostPlan plan;
  cuda::HostDevice device{cuda::Accepts::kNothing};
  std::unique_ptr<Session> session =
      NewPlanSession(device, plan, graph.Describe(graph.inputs), graph.Describe(graph.outputs));
  Random random{0};
};

TEST(TensorRtSession, EachBatchSizeIsCapturedOnceAndThenReplayed) {
  PlanUnderTest under_test("Neg");
  EXPECT_EQ(under_test.EnqueuesFor({4, 4, 2, 2}), 4);
  EXPECT_EQ(under_test.EnqueuesFor({4, 2, 4, 2, 2}), 0);
}

TEST(TensorRtSession, GraphsAreCapturedAgainWhenALargerBatchMovesTheBuffers) {
  PlanUnderTest under_test("Neg");
  EXPECT_EQ(under_test.EnqueuesFor({2, 2, 8, 2, 2, 8}), 6);
  EXPECT_EQ(under_test.EnqueuesFor({2, 8}), 0);
}

TEST(TensorRtSession, APlanThatCannotBeCapturedStillRunsAndIsNotTriedAgain) {
  PlanUnderTest under_test("Neg");
  under_test.plan.refuses_capture = true;
  EXPECT_EQ(under_test.EnqueuesFor({2, 2}), 3);
  EXPECT_EQ(under_test.EnqueuesFor({2, 2, 1, 1}), 4);
}

TEST(TensorRtSession, AnOutputWhoseShapeDependsOnDataIsNeverCaptured) {
  EXPECT_EQ(PlanUnderTest("NonZero").EnqueuesFor({1, 1, 1, 8, 1}), 5);
}

}  // namespace
}  // namespace assay::tensorrt
