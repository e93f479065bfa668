// ONNX's Attention, without a cache of past keys, as the nodes that its definition names.
#include <cmath>

#include "base/error.h"
#include "passes/node_writer.h"

namespace assay {
namespace {

// Returns the operand as [batch, heads, tokens, head size].
ValueId ByHeads(NodeWriter& writer, ValueId operand, int64_t heads) {
  const Shape shape = writer.ShapeOf(operand);
  if (shape.size() == 4) return operand;
  if (shape.size() != 3 || heads < 1 || shape[2] % heads != 0)
    ThrowInvalid("an operand of shape {} does not make {} heads", ToString(shape), heads);
  return writer.Transpose(writer.Reshape(operand, {shape[0], shape[1], heads, shape[2] / heads}),
                          {0, 2, 1, 3});
}

// Repeats each head of the keys or the values for its group of query heads.
ValueId ForEachQueryHead(NodeWriter& writer, ValueId operand, int64_t heads) {
  const Shape shape = writer.ShapeOf(operand);
  if (shape[1] == heads || shape[1] == 1) return operand;
  if (heads % shape[1] != 0) ThrowInvalid("{} query heads do not share {} key heads evenly", heads, shape[1]);
  const ValueId repeated =
      writer.Add("Expand", {writer.Reshape(operand, {shape[0], shape[1], 1, shape[2], shape[3]})},
                 {shape[0], shape[1], heads / shape[1], shape[2], shape[3]});
  return writer.Reshape(repeated, {shape[0], heads, shape[2], shape[3]});
}

Tensor CausalMask(int64_t queries, int64_t keys) {
  Tensor mask(DataType::kBool, {queries, keys});
  for (int64_t i = 0; i < mask.size(); ++i) mask.values<bool>()[i] = i % keys <= i / keys;
  return mask;
}

ValueId Masked(NodeWriter& writer, ValueId scores, ValueId mask) {
  if (writer.graph().values[mask].type != DataType::kBool) return writer.Elementwise("Add", {scores, mask});
  return writer.Elementwise("Where", {mask, scores, writer.Scalar(-kInfinity)});
}

}  // namespace

ValueId ExpandAttention(NodeWriter& writer, const Node& node) {
  const ValueId mask = node.Input(3);
  if (node.Reads().size() > (mask == kNoValue ? 3 : 4)) return kNoValue;
  const ValueId queries = ByHeads(writer, node.inputs[0], node.Int("q_num_heads", 0));
  const Shape shape = writer.ShapeOf(queries);
  const auto operand = [&](size_t index) {
    return ForEachQueryHead(writer, ByHeads(writer, node.inputs[index], node.Int("kv_num_heads", 0)),
                            shape[1]);
  };
  const ValueId keys = operand(1);
  const ValueId values = operand(2);
  const int64_t key_count = writer.ShapeOf(keys)[2];
  if (writer.ShapeOf(keys)[3] != shape[3] || writer.ShapeOf(values)[2] != key_count)
    ThrowInvalid("its queries, keys and values do not fit together");
  // Since opset 24, a mask that is too short is padded, not broadcast.
  if (mask != kNoValue && (writer.ShapeOf(mask).empty() || writer.ShapeOf(mask).back() != key_count))
    return kNoValue;

  const float scale = node.Get("scale", 1 / std::sqrt(static_cast<float>(shape[3])));
  ValueId scores = writer.MatMul(queries, writer.Transpose(keys, {0, 1, 3, 2}));
  scores = writer.Elementwise("Mul", {scores, writer.Scalar(scale)});
  if (const float cap = node.Get("softcap", 0.0F); cap != 0) {
    // ONNX's releases disagree on whether the cap or the mask comes first.
    if (mask != kNoValue || node.Int("is_causal", 0) != 0) return kNoValue;
    scores = writer.Elementwise("Tanh", {writer.Elementwise("Div", {scores, writer.Scalar(cap)})});
    scores = writer.Elementwise("Mul", {scores, writer.Scalar(cap)});
  }
  if (mask != kNoValue) scores = Masked(writer, scores, mask);
  if (node.Int("is_causal", 0) != 0)
    scores = Masked(writer, scores, writer.Constant(CausalMask(shape[2], key_count)));
  ValueId weights = writer.Elementwise("Softmax", {scores});
  if (mask != kNoValue) {  // A query whose keys are all masked gives zeros.
    const ValueId is_nan = writer.IsNan(weights);
    weights = writer.Elementwise("Where", {is_nan, writer.Scalar(0), weights});
  }
  const ValueId result = writer.MatMul(weights, values);
  if (writer.ShapeOf(node.inputs[0]).size() == 4) return result;
  return writer.Reshape(writer.Transpose(result, {0, 2, 1, 3}),
                        {shape[0], shape[2], shape[1] * writer.ShapeOf(values)[3]});
}

}  // namespace assay
