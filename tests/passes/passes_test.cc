#include "passes/passes.h"

#include "support/graph_builder.h"
#include "support/tensors.h"
#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;

class Passes : public testing::Test, public GraphBuilder {
 protected:
  Graph Simplified(const std::vector<ValueId>& outputs) const {
    Graph graph = Finish(outputs);
    FixShapes(graph, InputShapesOf(graph), {});
    Simplify(graph);
    return graph;
  }

  Epilogue OnlyEpilogue(ValueId output) const {
    const Graph graph = Simplified({output});
    EXPECT_THAT(OpsOf(graph), testing::SizeIs(1));
    return graph.nodes.back().epilogue;
  }

  ValueId Padded(float value) { return Add("Pad", {x_, List({0, 0, 1, 2, 0, 0, 3, 4}), Scalar(value)}); }

  ValueId x_ = Input({1, 4, 4, 4});
};

TEST_F(Passes, ShapeArithmeticBecomesConstantsAtEachBatch) {
  const ValueId rows = Add("Gather", {Add("Shape", {x_}), List({0})});
  const ValueId flat = Add("Reshape", {x_, Add("Concat", {rows, List({-1})}, {{"axis", int64_t{0}}})});
  for (const int64_t batch : {1, 5}) {
    Graph graph = Finish({flat});
    FixShapes(graph, std::vector<Shape>{{batch, 4, 4, 4}}, {});
    EXPECT_THAT(OpsOf(graph), ElementsAre("Reshape"));
    EXPECT_THAT(graph.ShapeOf(flat), ElementsAre(batch, 64));
  }
}

TEST_F(Passes, NodesThatChangeNothingGo) {
  const ValueId same = Add("Mul", {Add("Dropout", {Add("Identity", {x_})}), Scalar(1)});
  EXPECT_THAT(OpsOf(Simplified({Add("Softmax", {same})})), ElementsAre("Softmax"));
}

TEST_F(Passes, IndicesAreLeftOutUnlessTheyAreRead) {
  const std::vector<ValueId> outputs = AddWithOutputs(2, "MaxPool", {x_}, {{"kernel_shape", Ints{2, 2}}});
  EXPECT_THAT(Simplified({outputs[0]}).nodes[0].outputs, ElementsAre(outputs[0]));
  EXPECT_EQ(Simplified(outputs).nodes[0].outputs, outputs);
}

TEST_F(Passes, BatchNormAndReluJoinTheConvolution) {
  const ValueId statistic = Weights({4}, 0.5F, 1);
  const ValueId norm = Add("BatchNormalization", {Conv(x_, 4), statistic, statistic, statistic, statistic});
  EXPECT_EQ(OnlyEpilogue(Add("Relu", {norm})), Epilogue{kRelu});
}

TEST_F(Passes, AResidualKeepsItsPlaceAroundTheActivation) {
  EXPECT_EQ(OnlyEpilogue(Add("Relu", {Add("Add", {x_, Conv(x_, 4)})})),
            (Epilogue{kRelu, Residual::kBeforeActivation}));
  EXPECT_EQ(OnlyEpilogue(Add("Add", {Add("Relu", {Conv(x_, 4)}), x_})),
            (Epilogue{kRelu, Residual::kAfterActivation}));
}

TEST_F(Passes, AValueWithASecondReaderIsNotFusedAway) {
  const ValueId conv = Conv(x_, 4);
  const ValueId relu = Add("Relu", {conv});
  EXPECT_THAT(OpsOf(Simplified({relu, conv})), ElementsAre("Conv", kActivationOp));
  EXPECT_THAT(OpsOf(Simplified({Add("Sub", {relu, conv})})), ElementsAre("Conv", kActivationOp, "Sub"));
}

TEST_F(Passes, OnlyScalingByChannelIsFoldedIntoWeights) {
  EXPECT_THAT(OpsOf(Simplified({Add("Mul", {Conv(x_, 4), Weights({4, 1, 1})})})), ElementsAre("Conv"));
  EXPECT_THAT(OpsOf(Simplified({Add("Mul", {Conv(x_, 4), Weights({4})})})), ElementsAre("Conv", "Mul"));
  EXPECT_THAT(OpsOf(Simplified({Add("Div", {Scalar(2), Conv(x_, 4)})})), ElementsAre("Conv", "Div"));
}

TEST_F(Passes, OnlyZerosBeforeAConvolutionBecomeItsPadding) {
  const Graph graph = Simplified({Conv(Padded(0), 4)});
  ASSERT_THAT(OpsOf(graph), ElementsAre("Conv"));
  EXPECT_THAT(graph.nodes[0].Get<Ints>("pads"), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(OpsOf(Simplified({Conv(Padded(1), 4)})), ElementsAre("Pad", "Conv"));
  for (const char* pool : {"AveragePool", "MaxPool"}) {
    EXPECT_THAT(OpsOf(Simplified({Add(pool, {Padded(0)}, {{"kernel_shape", Ints{3, 3}}})})),
                ElementsAre("Pad", pool));
  }
}

TEST_F(Passes, SpelledOutActivationsAreRecognized) {
  const auto gated = [&](ValueId gate) { return Add("Mul", {x_, gate}); };
  const ValueId clip = Add("Clip", {Add("Add", {x_, Scalar(3)}), Scalar(0), Scalar(6)});
  const ValueId erf = Add("Add", {Add("Erf", {Add("Div", {x_, Scalar(1.4142135F)})}), Scalar(1)});
  EXPECT_EQ(OnlyEpilogue(gated(Add("Sigmoid", {x_}))).activation.kind, Activation::kSilu);
  EXPECT_EQ(OnlyEpilogue(gated(Add("Tanh", {Add("Softplus", {x_})}))).activation.kind, Activation::kMish);
  EXPECT_EQ(OnlyEpilogue(Add("Div", {gated(clip), Scalar(6)})).activation.kind, Activation::kHardSwish);
  EXPECT_EQ(OnlyEpilogue(Add("Mul", {gated(erf), Scalar(0.5F)})).activation.kind, Activation::kGelu);
}

TEST_F(Passes, AGateOnAnotherValueIsNoActivation) {
  const ValueId gated = Add("Mul", {Input({1, 4, 4, 4}), Add("Sigmoid", {x_})});
  EXPECT_THAT(OpsOf(Simplified({gated})), ElementsAre(kActivationOp, "Mul"));
}

TEST_F(Passes, AProductWithWeightsAndABiasIsOneLinearLayer) {
  const ValueId product = Add("MatMul", {x_, Weights({4, 2})});
  const Graph graph = Simplified({Add("Add", {product, Constant(Tensor::From<float>({2}, {5, 7}))})});
  ASSERT_THAT(OpsOf(graph), ElementsAre(kLinearOp));
  EXPECT_THAT(FloatsOf(*graph.ConstantOf(graph.nodes[0].inputs[kBiasOperand])), ElementsAre(5, 7));
}

}  // namespace
}  // namespace assay
