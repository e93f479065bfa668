// A node's parameters, read the same way whichever opset spelled them.
//
// All of these need fixed shapes, and throw kUnsupported for a parameter that is computed at run time.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/layout.h"
#include "base/operations.h"
#include "graph/graph.h"

namespace assay {

// Counts a negative axis from the end. Throws if it is out of range.
int NormalizeAxis(int64_t axis, int rank);

const Tensor& ConstantOperand(const Graph& graph, const Node& node, size_t index);

// A list that older opsets give as an attribute, and newer ones as an input. Empty if it is neither.
std::vector<int64_t> IntsOperand(const Graph& graph, const Node& node, size_t index,
                                 std::string_view attribute);
std::vector<float> FloatsOperand(const Graph& graph, const Node& node, size_t index,
                                 std::string_view attribute);
float FloatOperand(const Graph& graph, const Node& node, size_t index, std::string_view attribute,
                   float fallback);

// The value of a constant that has one element.
std::optional<float> ScalarOf(const Graph& graph, ValueId value);

// Of a convolution, a transposed one or a pool, with auto_pad resolved. A 1-D window lies along x.
Window WindowOf(const Graph& graph, const Node& node);

struct Padding {
  int64_t before = 0;
  int64_t after = 0;

  bool operator==(const Padding&) const = default;
};

// Whether every input after the first is a constant or is omitted.
bool HasConstantParameters(const Graph& graph, const Node& node);

// Of a Pad node, for every axis.
std::vector<Padding> PaddingOf(const Graph& graph, const Node& node);

// A convolution or a matrix product.
bool IsHeavy(const Node& node);

// Reshape and its kin, which keep the elements in their order.
bool IsReshape(const Node& node);

// Operators that only select or reorder their first input's elements, at even steps.
bool IsView(const Graph& graph, const Node& node);

// The layout of a view operator's output, given its input's. Empty if a reshape needs a dense input.
std::optional<Layout> ViewOf(const Graph& graph, const Node& node, size_t output, const Layout& input);

}  // namespace assay
