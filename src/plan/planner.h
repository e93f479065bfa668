// The plan under construction: where each value lies, and the steps so far.
#pragma once

#include <map>
#include <optional>

#include "plan/placement.h"
#include "plan/plan.h"

namespace assay {

class Planner {
 public:
  explicit Planner(const Graph& graph);

  const Graph& graph() const { return graph_; }

  // Steps from here on carry this name and precision.
  void Begin(const std::string& name, bool half) {
    name_ = name;
    half_ = half;
  }
  void Emit(Operation operation, std::vector<View> inputs, View output);
  Plan Finish() &&;

  // Throws kUnsupported for a value that floats cannot hold, or whose shape is open.
  View Read(ValueId value);
  void Define(ValueId value, const View& view);

  View Constant(const Tensor& tensor);
  View Scalar(float value);
  View Temporary(const Shape& shape, const AxisOrder& order);
  // Where the value's readers want it: in an output, or in a concatenation. Its layout may be any.
  View Home(ValueId value, const AxisOrder& order);
  // That place if the order's fastest axis is contiguous there, and otherwise new memory.
  View Destination(ValueId value, const AxisOrder& order);

  // These emit a step only if they must.
  void Copy(const View& from, const View& to);
  View Rearranged(const View& view, const AxisOrder& order);
  View Reshaped(const View& view, const Shape& shape);

  // With `result`, these write to that value's destination, and define it.
  View Unary(const Activation& activation, const View& input, ValueId result = kNoValue);
  View Binary(BinaryKind kind, const View& a, const View& b, ValueId result = kNoValue);

 private:
  View AddBuffer(Buffer buffer, const Layout& layout);
  const Shape& CheckedShape(ValueId value) const;
  View ElementwiseResult(const Shape& shape, const AxisOrder& order, ValueId result);

  const Graph& graph_;
  Plan plan_;
  std::string name_;
  bool half_ = false;
  std::map<ValueId, Placement> placements_;
  std::map<ValueId, View> homes_;
  std::map<ValueId, View> views_;
  std::vector<View> outputs_;
};

// The axis of length above 1 that comes last in the order. Empty for a single element.
std::optional<int> FastestAxis(const Shape& shape, const AxisOrder& order);

}  // namespace assay
