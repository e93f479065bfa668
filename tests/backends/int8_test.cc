// Quantised weights reach the cpu back end's INT8 kernel as integers, however the graph spells them.
#include "backends/run_on_cpu.h"
#include "passes/quantization.h"
#include "support/graph_builder.h"
#include "support/tensors.h"

namespace assay {
namespace {

class Int8Layers : public testing::Test, public GraphBuilder {
 protected:
  ValueId QuantizedInput(const Shape& shape) {
    const ValueId scale = Scalar(0.0625F);
    const ValueId zero_point = Constant(Tensor::From<uint8_t>({}, {120}));
    return Add("DequantizeLinear",
               {Add("QuantizeLinear", {Input(shape), scale, zero_point}), scale, zero_point});
  }

  // The integers are small, so that INT8 is the estimate's choice on every processor. No axis: one scale.
  ValueId QuantizedWeights(const Shape& shape, std::optional<int64_t> axis, DataType type = DataType::kInt8) {
    const Shape count = axis ? Shape{shape[*axis]} : Shape{};
    const float centre = type == DataType::kUint8 ? 128 : 0;
    const Tensor zero_points = numbers_.Floats(count, centre / 64, centre).As(type);
    return Add("DequantizeLinear",
               {Constant(numbers_.Floats(shape, 6, centre).As(type)), Weights(count, 0.002F, 0.02F),
                Constant(zero_points)},
               {{"axis", axis.value_or(0)}});
  }

  // Checks the answers against ONNX Runtime's, and returns the type that the graph's one layer computed in.
  std::string TypeOfLayer(const Graph& graph) {
    const std::vector<Tensor> inputs = {numbers_.Floats(InputShapesOf(graph)[0])};
    const std::unique_ptr<Program> program = CpuBackend().Compile(graph, OptionsFor(inputs));
    std::vector<StepTime> steps;
    const Tensor actual =
        program->NewSession()->Run(std::vector<DeviceTensor>{{inputs[0]}}, &steps)[0].tensor;
    EXPECT_TRUE(IsClose(actual, Runtime(graph, {}).Run(inputs)[0], 1e-5));
    return std::ranges::max(steps, {}, &StepTime::flops).type;
  }

  Random numbers_{2};
};

TEST_F(Int8Layers, AConvolutionKeepsItsIntegersWhenAFactorIsFoldedIn) {
  const ValueId conv = Add("Conv", {QuantizedInput({1, 12, 5, 5}), QuantizedWeights({6, 12, 1, 3}, 0)});
  EXPECT_EQ(TypeOfLayer(Finish({Add("Mul", {conv, Weights({6, 1, 1})})})), "int8");
}

TEST_F(Int8Layers, UnsignedWeightsLoseTheirZeroPoints) {
  const ValueId weights = QuantizedWeights({16, 5}, 1, DataType::kUint8);
  EXPECT_EQ(TypeOfLayer(Finish({Add("MatMul", {QuantizedInput({3, 16}), weights})})), "int8");
}

TEST_F(Int8Layers, ScalesFollowTheWeightsThroughSliceAndTranspose) {
  const ValueId rows = Add("Slice", {QuantizedWeights({9, 16}, 0), List({2}), List({7})});
  EXPECT_EQ(TypeOfLayer(Finish({Add("MatMul", {QuantizedInput({3, 16}), Add("Transpose", {rows})})})),
            "int8");
}

TEST_F(Int8Layers, OneScaleSurvivesAReshapeAndGemmsAlpha) {
  const ValueId weights = Add("Reshape", {QuantizedWeights({8, 10}, std::nullopt), List({16, 5})});
  EXPECT_EQ(TypeOfLayer(Finish({Add("Gemm", {QuantizedInput({3, 16}), weights}, {{"alpha", -0.5F}})})),
            "int8");
}

TEST_F(Int8Layers, ScalesAlongTheSummedAxisLeaveTheLayerInFloat) {
  EXPECT_EQ(TypeOfLayer(Finish({Add("MatMul", {QuantizedInput({3, 16}), QuantizedWeights({16, 16}, 0)})})),
            "float32");
}

TEST_F(Int8Layers, OurOwnLoweringRunsInInt8InBothForms) {
  const ValueId input = Input({3, 16});
  const Graph graph = Finish({Add("MatMul", {input, Weights({16, 5})})});
  const Quantization quantization = {.ranges = {{graph.values[input].name, {-4, 4}}},
                                     .layers = {{graph.values[graph.outputs[0]].name, {}}},
                                     .is_narrow = true};
  for (const WeightForm form : {WeightForm::kRounded, WeightForm::kStored})
    EXPECT_EQ(TypeOfLayer(InsertQuantization(graph, quantization, form)), "int8");
}

}  // namespace
}  // namespace assay
