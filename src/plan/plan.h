// A graph as a flat list of steps over one arena.
//
// A plan knows no device. Operands are strided views, so transposing, slicing, splitting and most reshaping
// cost nothing, and a layer writes straight into its part of a concatenation. Each operation states what it
// may assume of its views.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/layout.h"
#include "base/operations.h"
#include "graph/graph.h"

namespace assay {

struct Buffer {
  enum Kind : uint8_t { kArena, kInput, kOutput, kConstant };

  Kind kind = kArena;
  DataType type = DataType::kFloat32;  // Or uint8, for views with `quant`. Other types: see integers.h.
  int64_t size = 0;                    // In elements.
  int64_t position = 0;  // The byte offset in the arena, or the index among the graph's inputs or outputs.
  Tensor constant;

  int64_t bytes() const { return size * static_cast<int64_t>(SizeOf(type)); }
};

struct View {
  int buffer = 0;
  Layout layout;
  // Set if the buffer holds uint8. A step reads the real numbers that those stand for, and rounds what it
  // writes. Any operand but a gather's data may be such. Only values with Value::stored_as lead to them.
  std::optional<QuantParams> quant;

  const Shape& shape() const { return layout.shape; }
  int64_t element_bytes() const { return quant ? 1 : sizeof(float); }
  View With(Layout other) const { return {buffer, std::move(other), quant}; }

  bool operator==(const View&) const = default;
};

// The operands of ConvOp, PoolOp and ResizeOp are [N, C, H, W] with C contiguous, so NHWC in memory.

// Reads the input, then the residual if the epilogue has one. A linear layer is a 1x1 convolution.
struct ConvOp {
  Window window;
  int groups = 1;
  bool transposed = false;
  Tensor weights;  // Four dimensions, in ONNX's order. Beside `quantized_weights`, it may have no elements.
  Tensor bias;
  Epilogue epilogue;
  std::optional<QuantizedTensor> quantized_weights;  // The elements of `weights`, in the same order.
  bool quantizes_input = false;  // First rounds all of the input to 8 bits, as DynamicQuantizeLinear does.
};

struct PoolOp {
  PoolKind kind = PoolKind::kMax;
  Window window;
};

struct ResizeOp {
  std::vector<ResizeTap> rows;
  std::vector<ResizeTap> columns;
};

// [..., M, K] times [..., K, N], with equal leading axes. The left K and the result's N are contiguous.
struct MatMulOp {};

// Copies between any two layouts of one shape.
struct CopyOp {};

// The operands of UnaryOp and BinaryOp have one shape. Along the result's fastest axis, which is contiguous,
// each input is contiguous too or, for BinaryOp, may be broadcast.
struct UnaryOp {
  Activation activation;
};

// Looks each byte of an 8-bit input up, for an 8-bit result. The layouts are as for UnaryOp.
struct TableOp {
  Tensor table;  // 256 of uint8.
};

struct BinaryOp {
  BinaryKind kind = BinaryKind::kAdd;
};

// As for BinaryOp, any input may be broadcast.
struct TernaryOp {
  TernaryKind kind = TernaryKind::kMulAdd;
  Activation activation;
};

// Reads the data, then the indices for each of one or two axes. All have the result's shape, and any strides.
// The data's view shows the elements at index 0, so it repeats wherever the indices choose.
struct GatherOp {
  std::vector<IndexedAxis> axes;
};

// TopKOp and CumSumOp work along the last axis, and take any strides.
struct TopKOp {
  Ranking ranking;  // The result holds the first indices in this order, as many as its last axis is long.
};

struct CumSumOp {
  bool exclusive = false;
};

// Reads a picture, then a grid [N, H, W, 2] of x and y with any strides. The result is a picture.
struct GridSampleOp {
  Sampling sampling;
};

// softmax(masks(scale * Q K')) V. Reads Q [L, D], K [S, D], V [S, E], then an operand [L, S] for each mask.
// Each operand, and the result [L, E], is a stack of equally many matrices along leading axes of its own,
// with any strides. Only a graph that has been through FuseAttention has this step.
struct AttentionOp {
  float scale = 1;
  std::vector<ScoreMask> masks;
  bool zeroes_nan = false;  // A query whose softmax is NaN, as when every key is masked, gives zeros.
};

// ReduceOp and SoftmaxOp work along the last axis. That axis, or else another, is contiguous in both views.
struct ReduceOp {
  ReduceKind kind = ReduceKind::kSum;  // The result's last axis has length 1.
};

struct SoftmaxOp {};

// Gives the last axis, which is contiguous, mean 0 and variance 1, then scales and shifts along it.
struct NormalizeOp {
  float epsilon = 0;
  Tensor scale;
  Tensor shift;
  bool centres = true;  // If false, the mean is taken to be 0: an RMS norm.
};

using Operation =
    std::variant<ConvOp, PoolOp, ResizeOp, MatMulOp, CopyOp, UnaryOp, BinaryOp, ReduceOp, SoftmaxOp,
                 NormalizeOp, TernaryOp, GatherOp, TopKOp, CumSumOp, GridSampleOp, AttentionOp, TableOp>;

// A step's result overlaps none of its inputs.
struct Step {
  std::string name;  // Of the node that it comes from.
  Operation operation;
  std::vector<View> inputs;
  View output;
  bool half = false;  // The step may compute, and store its result, in 16 bits.
};

// Returns the multiplies and adds that the model defines for the step. Memory-bound steps count as 0.
double FlopsOf(const Step& step);

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  int64_t arena_bytes = 0;
  std::vector<Shape> output_shapes;  // The graph's inputs and outputs are dense and row-major.
};

// Both take a graph that has been through FixShapes and Simplify.

// Throws kUnsupported for the first node that cannot be lowered to steps.
Plan MakePlan(const Graph& graph);
// Returns "Op 'name': why" for every node that cannot be lowered, and adds the nodes to `nodes`, if given.
std::vector<std::string> ListUnplannable(const Graph& graph, std::vector<const Node*>* nodes = nullptr);

}  // namespace assay
