// The one graph that every layer works on.
//
// It is ONNX's graph, with ONNX's operators and names, so that any model can be held and written back,
// and every message can use the model's own names. Copies are cheap: they share their constants.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "assay/tensor.h"
#include "base/operations.h"

namespace assay {

class ConstantPool;

using ValueId = int;
inline constexpr ValueId kNoValue = -1;  // An optional operand that was left out.

// A serialised ONNX message that we carry without reading, such as a loop's body or a 4-bit tensor.
struct Opaque {
  std::string bytes;
};

// The exact form of a float constant that was dequantised: constant = integers * scales.
struct QuantizedTensor {
  Tensor integers;  // From -255 to 255, in any integer type. The zero point is already subtracted.
  Tensor scales;    // Of the same rank, with length 1 along each axis where the scale does not vary.

  // Whether there is one scale for the whole tensor, or one for each index of axis 0.
  bool IsScaledByRow() const { return scales.size() == scales.shape()[0]; }
  float RowScale(int64_t row) const { return scales.values<float>()[row % scales.size()]; }
};

struct Value {
  std::string name;
  DataType type = DataType::kUnknown;
  std::optional<Shape> shape;  // Empty while even the rank is unknown.
  std::optional<Tensor> constant;
  std::optional<Opaque> opaque_constant;
  // Beside `constant`, if that came from 8-bit integers. A layer's `constant` may then have a shape and no
  // elements: see quantized_constants.h.
  std::optional<QuantizedTensor> quantized;
  // If set, a plan holds this float tensor in 8 bits, and the node that writes it rounds its result.
  std::optional<QuantParams> stored_as;

  bool HasFixedShape() const;
};

using Attribute =
    std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor, Opaque>;

// Operators that only our passes make. A graph that has them can no longer be written as ONNX.
inline constexpr std::string_view kActivationOp = "assay::Activation";  // Applies its epilogue's activation.
inline constexpr std::string_view kLinearOp = "assay::Linear";  // x [..., K], weights [N, K], bias [N].
inline constexpr std::string_view kMulAddOp = "assay::MulAdd";  // a * b + c, then its epilogue's activation.
// Both norms take x, and a scale and a shift of shape [length of the attribute "axis"].
inline constexpr std::string_view kAxisNormOp =
    "assay::AxisNorm";  // A layer norm, or without "centres" an RMS norm.
inline constexpr std::string_view kGroupNormOp =
    "assay::GroupNorm";  // Of "groups", then its epilogue's activation.
inline constexpr std::string_view kAttentionOp = "assay::Attention";  // See passes/fuse_attention.cc.
// Both its tensors are stored in 8 bits, and the attribute "table" has the result for each of the 256 inputs.
inline constexpr std::string_view kTableOp = "assay::Table";

// An attribute that marks a cast between FP16 and integers, once FP16 has been widened.
inline constexpr std::string_view kNeedsHalfRounding = "assay::needs_half_rounding";

// Conv, ConvTranspose and Linear share their operands' positions.
inline constexpr size_t kWeightsOperand = 1;
inline constexpr size_t kBiasOperand = 2;
inline constexpr size_t kResidualOperand = 3;

struct Node {
  std::string name;
  std::string op;  // "Conv"; outside ONNX's own domain, "com.microsoft::Gelu".
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<ValueId> captured;  // The outer values that the subgraphs of an If or a Loop read.
  std::map<std::string, Attribute, std::less<>> attributes;
  Epilogue epilogue;
  bool quantizes_input = false;  // A layer that first rounds its input, as DynamicQuantizeLinear does.
  bool half = false;             // A back end may compute the node, and store its result, in 16 bits.

  ValueId Input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  ValueId Output(size_t index = 0) const { return index < outputs.size() ? outputs[index] : kNoValue; }
  void SetInput(size_t index, ValueId value);
  // Returns every value that the node reads, captured values included.
  std::vector<ValueId> Reads() const;

  bool Has(std::string_view attribute) const { return attributes.contains(attribute); }
  // Throws if the attribute has another type. T is one of Attribute's.
  template <typename T>
  T Get(std::string_view attribute, const T& fallback = {}) const;
  int64_t Int(std::string_view attribute, int64_t fallback) const { return Get(attribute, fallback); }

  // "Conv '/stem/conv'"
  std::string Describe() const;
};

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  // In topological order.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::map<std::string, int> opsets;   // By domain. ONNX's own is "".
  std::shared_ptr<ConstantPool> pool;  // If set, the constants that passes compute are shared through it.

  int opset() const { return opsets.at(""); }

  ValueId AddValue(Value value);
  ValueId AddConstant(std::string name, Tensor tensor, std::optional<QuantizedTensor> quantized = {});
  // Throws if no value has the name.
  ValueId Find(std::string_view name) const;
  std::vector<ValueId> FindAll(const std::vector<std::string>& names) const;

  // Throws kUnsupported unless every dimension is known.
  const Shape& ShapeOf(ValueId value) const;
  // Returns null if the value is an omitted operand, or is computed at run time.
  const Tensor* ConstantOf(ValueId value) const;

  std::vector<TensorInfo> Describe(const std::vector<ValueId>& ids) const;
};

// Drops the nodes that no output depends on, and frees the constants that nothing reads.
void RemoveDeadNodes(Graph& graph);

// Returns, for each node, whether any node that passes `test` depends on it, directly or not.
std::vector<bool> FindFeeders(const Graph& graph, const std::function<bool(const Node&)>& test);

// Returns the subgraph that computes `outputs` from `inputs`. Throws if that needs any other input.
Graph ExtractSubgraph(const Graph& graph, const std::vector<ValueId>& inputs,
                      const std::vector<ValueId>& outputs);

}  // namespace assay
