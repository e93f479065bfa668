#include "backends/cpu/conv.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "backends/cpu/converted_operands.h"
#include "base/element_type.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "graph/quantized_constants.h"
#include "kernels/elementwise.h"

namespace assay {
namespace {

std::string Describe(const ConvOp& conv, std::string_view algorithm) {
  std::string text =
      Format("{} {}x{}", conv.transposed ? "ConvTranspose" : "Conv", conv.window.y.size, conv.window.x.size);
  if (conv.window.x.stride > 1) text += Format("/{}", conv.window.x.stride);
  text += Format(" {}", algorithm);
  if (conv.epilogue.residual == Residual::kBeforeActivation) text += " +add";
  if (conv.epilogue.activation.kind != Activation::kNone)
    text += Format(" +{}", NameOf(conv.epilogue.activation));
  if (conv.epilogue.residual == Residual::kAfterActivation) text += " +add";
  return text;
}

Routine MakeFloatConv(const Step& step, const ConvChoice& choice, const Machine& machine,
                      WeightCache& weights) {
  const ConvLayer layer(step, weights, choice.algorithm);
  if (choice.algorithm == ConvAlgorithm::kGemm) return MakeGemmConv(layer, choice, machine);
  if (choice.algorithm == ConvAlgorithm::kDepthwise) return MakeDepthwiseConv(layer, choice, machine);
  if (choice.algorithm == ConvAlgorithm::kStem) return MakeStemConv(layer, machine);
  return MakeWinogradConv(layer, choice, machine);
}

// Converts what the algorithm cannot take as it is, one thing at a time.
Routine MakeByAlgorithm(const Step& step, const ConvChoice& choice, const Machine& machine,
                        WeightCache& weights) {
  const auto& conv = std::get<ConvOp>(step.operation);
  const bool is_int8 = IsInt8(choice.algorithm);
  const auto make_inner = [&](Step& inner) {
    auto& own = std::get<ConvOp>(inner.operation);
    if (inner.inputs[0].quant == kMeasuredQuant) own.quantizes_input = false;
    if (!is_int8 && !HasElements(own.weights))
      own.weights = Dequantized(own.quantized_weights.value()).Reshaped(own.weights.shape());
    Routine routine = MakeByAlgorithm(inner, choice, machine, weights);
    ForgetWeights(own);
    return routine;
  };
  if (conv.quantizes_input)
    return (step.inputs[0].quant ? WithFloatOperands : WithMeasuredInput)(step, machine, make_inner);
  if (!is_int8 && (HasByteOperand(step) || !HasElements(conv.weights)))
    return WithFloatOperands(step, machine, make_inner);
  if (choice.algorithm == ConvAlgorithm::kInt8Depthwise)
    return MakeInt8DepthwiseConv(step, choice, machine, weights);
  return (is_int8 || IsBf16(choice.algorithm) ? MakeRunConv : MakeFloatConv)(step, choice, machine, weights);
}

// Whether the step is one row times so few weights, as in a small policy, that waking a thread would take
// longer.
bool IsTinyProduct(const Step& step) {
  constexpr int64_t kMostWeights = 32 << 10;
  const Shape& output = step.output.shape();
  return ElementCount(output) == output[1] && std::get<ConvOp>(step.operation).weights.size() <= kMostWeights;
}

}  // namespace

Routine MakeConv(const Step& step, const ConvChoice& choice, const Machine& machine, WeightCache& weights) {
  Expect(CanRun(choice, step), "an algorithm that fits the layer");
  const bool is_alone =
      choice.share == Share::kNothing || (choice.share == Share::kByEstimate && IsTinyProduct(step));
  const Machine used = {machine.unit, is_alone ? 1 : machine.threads};
  Routine routine = MakeByAlgorithm(step, choice, used, weights);
  routine.description = Describe(std::get<ConvOp>(step.operation), routine.description);
  if (is_alone) {
    routine.run = [run = routine.run](const Workspace& workspace) {
      workspace.team.Alone([&] { run(workspace); });
    };
  }
  return routine;
}

void ForgetWeights(ConvOp& conv) {
  conv.weights = WithoutElements(conv.weights.shape());
  conv.quantized_weights.reset();
  ReturnFreedMemory(conv.weights.size() * sizeof(float));
}

ConvLayer::ConvLayer(const Step& step, WeightCache& weights, ConvAlgorithm algorithm)
    : op(std::get<ConvOp>(step.operation)),
      input(step.inputs[0]),
      output(step.output),
      residual(op.epilogue.residual == Residual::kNone ? step.output : step.inputs[1]),
      rest_(op.epilogue),
      weights_(weights),
      hash_(Format("{} {} {}", HashOf(BytesOf(op.weights)), HashOf(BytesOf(op.bias)),
                   ToString(op.weights.shape()))) {
  const bool is_gemm = algorithm == ConvAlgorithm::kGemm;
  if (rest_.residual == Residual::kBeforeActivation) {
    if (!is_gemm) return;
    added = std::exchange(rest_.residual, Residual::kNone);
  }
  if (!IsAppliedInRegisters(rest_.activation)) return;
  activation = std::exchange(rest_.activation, {});
  if (is_gemm && rest_.residual == Residual::kAfterActivation)
    added = std::exchange(rest_.residual, Residual::kNone);
}

const float* ConvLayer::Packed(const std::string& packing, int64_t count,
                               const std::function<void(Tensor&)>& pack) const {
  return weights_.Get(Format("{} {}", hash_, packing), count, pack);
}

const float* ConvLayer::PackedPanels(const Layout& weights, int64_t first_channel,
                                     const Panels& panels) const {
  const int64_t depth = ElementCount(weights.shape) / weights.shape[0];
  const std::string packing = Format("panels {} {} {} {}", first_channel, ToString(weights.shape),
                                     ToString(weights.strides), weights.offset);
  return Packed(packing, (depth + 1) * panels.padded_columns(), [&](Tensor& packed) {
    for (int panel = 0; depth > 0 && panel < panels.count(); ++panel) {
      const Layout from = weights.Sliced(0, panels.First(panel), panels.Columns(panel));
      const Shape padded = {panels.Width(panel), from.shape[1], from.shape[2], from.shape[3]};
      CopyElements(op.weights, from, packed,
                   {from.shape, Layout::Dense(padded, {1, 2, 3, 0}).strides, panels.Offset(panel, depth)});
    }
    std::ranges::copy(op.bias.values<float>().subspan(first_channel, weights.shape[0]),
                      &packed.values<float>()[depth * panels.padded_columns()]);
  });
}

void ConvLayer::Finish(Extent extent, MatrixView<float> result, MatrixView<const float> addend) const {
  if (rest_ != Epilogue{}) ApplyEpilogue(rest_, extent, {result.data, result.row_stride}, addend, result);
}

void ConvLayer::FinishPixels(const Workspace& workspace, int64_t sample, int y, int x, int count) const {
  if (rest_ == Epilogue{}) return;
  const auto result = workspace.Image<float>(output, sample);
  const auto addend = workspace.Image<const float>(residual, sample);
  Finish({count, result.channels}, {result.At(y, x), result.pixel_stride},
         {addend.At(y, x), addend.pixel_stride});
}

int64_t NearCacheBytes() {
  constexpr int64_t kLeastCommon = 512 << 10;  // Arm systems often do not say.
  static const int64_t kReported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return (kReported > 0 ? kReported : kLeastCommon) * 3 / 4;
}

}  // namespace assay
