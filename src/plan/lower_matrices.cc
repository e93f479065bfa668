#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

Shape MatrixShape(const Shape& shape) { return {ElementCount(shape) / shape.back(), shape.back()}; }

// [..., K] as a picture of K channels, one pixel high.
View RowsAsPixels(Planner& planner, const View& view) {
  View matrix = planner.Reshaped(view, MatrixShape(view.shape()));
  if (!matrix.layout.IsContiguousAlong(1)) matrix = planner.Rearranged(matrix, RowMajor(2));
  const auto [shape, strides, offset] = matrix.layout;
  return matrix.With({{1, shape[1], 1, shape[0]}, {0, 1, 0, strides[0]}, offset});
}

View Swapped(const View& matrix) {
  AxisOrder order = RowMajor(matrix.layout.rank());
  std::swap(order[order.size() - 2], order.back());
  return matrix.With(matrix.layout.Transposed(order));
}

bool HasContiguousRows(const View& matrix) {
  return matrix.layout.IsContiguousAlong(matrix.layout.rank() - 1);
}

// Both have at least two axes.
View EmitMatmul(Planner& planner, View a, const View& b) {
  if (!HasContiguousRows(a)) {
    // AB is the transpose of B'A', which saves a copy where B' is the one with contiguous rows.
    if (HasContiguousRows(Swapped(b))) return Swapped(EmitMatmul(planner, Swapped(b), Swapped(a)));
    a = planner.Rearranged(a, RowMajor(a.layout.rank()));
  }
  const auto leading = [](const View& view) { return Shape(view.shape().begin(), view.shape().end() - 2); };
  const Shape batch = Broadcast(leading(a), leading(b));
  const auto batched = [&](int64_t rows, int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const int64_t rows = a.shape()[a.layout.rank() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = b.shape().back();
  View result = planner.Temporary(batched(rows, columns), RowMajor(static_cast<int>(batch.size()) + 2));
  planner.Emit(MatMulOp{},
               {a.With(a.layout.BroadcastTo(batched(rows, depth))),
                b.With(b.layout.BroadcastTo(batched(depth, columns)))},
               result);
  return result;
}

View Scaled(Planner& planner, const View& view, float factor) {
  return factor == 1 ? view : planner.Binary(BinaryKind::kMul, view, planner.Scalar(factor));
}

// Returns the matrices broadcast to the leading axes of a product.
View Stacked(const View& matrices, Shape product) {
  std::copy(matrices.shape().end() - 2, matrices.shape().end(), product.end() - 2);
  return matrices.With(matrices.layout.BroadcastTo(product));
}

}  // namespace

void LowerAttention(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  const bool is_transposed = node.Int("transposed", 0) != 0;
  const Shape scores = node.Get<Shape>("scores");
  const View values = Stacked(planner.Read(node.inputs[2]), graph.ShapeOf(node.outputs[0]));
  std::vector<View> inputs = {Stacked(planner.Read(node.inputs[0]), scores),
                              Swapped(Stacked(planner.Read(node.inputs[1]), scores)),
                              is_transposed ? Swapped(values) : values};
  AttentionOp attention = {.scale = node.Get("scale", 1.0F), .zeroes_nan = node.Int("zeroes_nan", 0) != 0};
  for (size_t i = 3; i < node.inputs.size(); ++i) {
    attention.masks.push_back({static_cast<ScoreMask::Kind>(node.Int(Format("kind {}", i), 0)),
                               node.Get(Format("fill {}", i), 0.0F)});
    View mask = planner.Read(node.inputs[i]);
    // The kernel's vectors run along the queries.
    if (planner.IsConstant(mask) && mask.layout.rank() >= 2)
      mask = Swapped(planner.Rearranged(Swapped(mask), RowMajor(mask.layout.rank())));
    inputs.push_back(mask.With(mask.layout.BroadcastTo(node.Get<Shape>(Format("shape {}", i)))));
  }

  // With the queries' order in memory, joining the heads again needs no copy.
  Shape shape = graph.ShapeOf(node.outputs[0]);
  const int rank = static_cast<int>(shape.size());
  if (is_transposed) std::swap(shape[rank - 2], shape[rank - 1]);
  const View result =
      planner.Temporary(shape, inputs[0].layout.rank() == rank ? inputs[0].layout.Order() : RowMajor(rank));
  planner.Emit(std::move(attention), std::move(inputs), result);
  planner.Define(node.outputs[0], is_transposed ? Swapped(result) : result);
}

void LowerLinear(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  const Tensor& weights = ConstantOperand(graph, node, kWeightsOperand);
  std::vector<View> inputs = {RowsAsPixels(planner, planner.Read(node.inputs[0]))};
  if (node.epilogue.residual != Residual::kNone) {
    inputs.push_back(RowsAsPixels(planner, planner.Read(node.inputs[kResidualOperand])));
  }
  const Shape& shape = graph.ShapeOf(node.outputs[0]);
  const AxisOrder order = RowMajor(static_cast<int>(shape.size()));
  View output = planner.Destination(node.outputs[0], order);
  if (!output.layout.Reshaped(MatrixShape(shape))) {
    output = planner.Temporary(shape, order, output.quant);
    planner.Define(node.outputs[0], output);
  }
  planner.Emit(ConvOp{.weights = weights.Reshaped({weights.shape()[0], weights.shape()[1], 1, 1}),
                      .bias = ConstantOperand(graph, node, kBiasOperand),
                      .epilogue = node.epilogue,
                      .quantized_weights = graph.values[node.inputs[kWeightsOperand]].quantized,
                      .quantizes_input = node.quantizes_input},
               std::move(inputs), RowsAsPixels(planner, output));
}

void LowerMatMul(Planner& planner, const Node& node) {
  View a = planner.Read(node.inputs[0]);
  View b = planner.Read(node.inputs[1]);
  if (a.layout.rank() == 1) a = planner.Reshaped(a, {1, a.shape()[0]});
  if (b.layout.rank() == 1) b = planner.Reshaped(b, {b.shape()[0], 1});
  planner.Define(node.outputs[0],
                 planner.Reshaped(EmitMatmul(planner, a, b), planner.graph().ShapeOf(node.outputs[0])));
}

// The forms that CanonicalizeLayers could not make into Linear.
void LowerGemm(Planner& planner, const Node& node) {
  const View a = planner.Read(node.inputs[0]);
  const View b = planner.Read(node.inputs[1]);
  View result = EmitMatmul(planner, node.Int("transA", 0) != 0 ? Swapped(a) : a,
                           node.Int("transB", 0) != 0 ? Swapped(b) : b);
  result = Scaled(planner, result, node.Get("alpha", 1.0F));
  if (node.Input(2) != kNoValue) {
    const View addend = Scaled(planner, planner.Read(node.inputs[2]), node.Get("beta", 1.0F));
    result = planner.Binary(BinaryKind::kAdd, result, addend);
  }
  planner.Define(node.outputs[0], result);
}

}  // namespace assay
