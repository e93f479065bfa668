// A graph as a flat list of steps over one arena.
//
// A plan knows no device. Each buffer states its element type. Operands are strided
// views, so transposing, slicing, splitting and most reshaping cost nothing, and a layer writes straight
// into its part of a concatenation. Each operation states what it may assume of its views.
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
  DataType type = DataType::kFloat32;  // The planner makes no other type: it widens FP16 and 8-bit values.
  int64_t size = 0;                    // In elements.
  int64_t position = 0;  // The byte offset in the arena, or the index among the graph's inputs or outputs.
  Tensor constant;

  int64_t bytes() const { return size * static_cast<int64_t>(SizeOf(type)); }
};

struct View {
  int buffer = 0;
  Layout layout;

  const Shape& shape() const { return layout.shape; }
  View With(Layout other) const { return {buffer, std::move(other)}; }

  bool operator==(const View&) const = default;
};

// The operands of ConvOp, PoolOp and ResizeOp are [N, C, H, W] with C contiguous, so NHWC in memory.

// Reads the input, then the residual if the epilogue has one. A linear layer is a 1x1 convolution.
struct ConvOp {
  Window window;
  int groups = 1;
  bool transposed = false;
  Tensor weights;  // Four dimensions, in ONNX's order.
  Tensor bias;
  Epilogue epilogue;
  // A back end may compute in INT8 if both of these are set.
  std::optional<QuantParams> input_quant;
  std::optional<QuantizedTensor> quantized_weights;  // The elements of `weights`, in the same order.
  int weight_parts = 0;  // Set by the cpu back end's EnableInt8. 0: the INT8 kernel cannot run the layer.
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

struct BinaryOp {
  BinaryKind kind = BinaryKind::kAdd;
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
};

using Operation = std::variant<ConvOp, PoolOp, ResizeOp, MatMulOp, CopyOp, UnaryOp, BinaryOp, ReduceOp,
                               SoftmaxOp, NormalizeOp>;

// A step's result overlaps none of its inputs.
struct Step {
  std::string name;  // Of the node that it comes from.
  Operation operation;
  std::vector<View> inputs;
  View output;
  bool half = false;  // The step may compute, and store its result, in FP16.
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
