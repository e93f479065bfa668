// The plan under construction: where each value lies, and the steps so far.
#pragma once

#include <map>
#include <optional>

#include "plan/integers.h"
#include "plan/memory.h"
#include "plan/plan.h"

namespace assay {

class Planner {
 public:
  explicit Planner(const Graph& graph);

  const Graph& graph() const { return graph_; }
  IntegerRanges& integers() { return integers_; }

  // Steps from here on carry this name and precision.
  void Begin(const std::string& name, bool half) {
    name_ = name;
    half_ = half;
  }
  void Emit(Operation operation, std::vector<View> inputs, View output);
  Plan Finish() &&;

  // Returns the value's view. Throws kUnsupported for a type that floats cannot hold, or a dynamic shape.
  View Read(ValueId value);
  // Copies the view, if the value is to be stored in 8 bits and the view is not so.
  void Define(ValueId value, const View& view);

  View Constant(const Tensor& tensor);
  View Scalar(float value);
  bool IsConstant(const View& view) const { return plan_.buffers[view.buffer].kind == Buffer::kConstant; }
  View Temporary(const Shape& shape, const AxisOrder& order, std::optional<QuantParams> quant = {});
  // Returns the value's final place, in any layout: an output, part of a concatenation, or a new buffer.
  View Home(ValueId value, const AxisOrder& order);
  // Returns Home if the order's fastest axis is contiguous there, or else a new buffer. Defines the value.
  View Destination(ValueId value, const AxisOrder& order);

  // These four emit a step only if a view will not do.
  View InFloats(const View& view);
  void Copy(const View& from, const View& to);
  View Rearranged(const View& view, const AxisOrder& order);
  View Reshaped(const View& view, const Shape& shape);

  // If `result` is given, these write to that value's Destination.
  View Elementwise(Operation operation, const View& input, ValueId result);
  View Unary(const Activation& activation, const View& input, ValueId result = kNoValue) {
    return Elementwise(UnaryOp{activation}, input, result);
  }
  View Binary(BinaryKind kind, const View& a, const View& b, ValueId result = kNoValue);
  View Ternary(const TernaryOp& ternary, const View& a, const View& b, const View& c,
               ValueId result = kNoValue);

 private:
  View AddBuffer(Buffer buffer, const Layout& layout);
  const Shape& CheckedShape(ValueId value) const;
  View ElementwiseResult(const Shape& shape, const AxisOrder& order, ValueId result);
  View Broadcasting(Operation operation, std::vector<View> operands, ValueId result);

  const Graph& graph_;
  IntegerRanges integers_;
  Plan plan_;
  std::string name_;
  bool half_ = false;
  std::map<ValueId, Placement> placements_;
  std::map<ValueId, View> homes_;
  std::map<ValueId, View> views_;
  std::vector<View> outputs_;
};

// Returns the last axis in `order` that is longer than 1, or nullopt for a single element.
std::optional<int> FastestAxis(const Shape& shape, const AxisOrder& order);

}  // namespace assay
