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

// Returns a list that older opsets give as an attribute, and newer opsets as an input. Empty if absent.
std::vector<int64_t> IntsOperand(const Graph& graph, const Node& node, size_t index,
                                 std::string_view attribute);
std::vector<float> FloatsOperand(const Graph& graph, const Node& node, size_t index,
                                 std::string_view attribute);
float FloatOperand(const Graph& graph, const Node& node, size_t index, std::string_view attribute,
                   float fallback);

// Returns the value of a one-element constant, or nullopt for any other value.
std::optional<float> ScalarOf(const Graph& graph, ValueId value);

// Returns the axes that a Reduce node reduces, none of them negative.
AxisOrder ReducedAxes(const Graph& graph, const Node& node);

// Returns the window of a Conv, ConvTranspose or pool, with auto_pad resolved. A 1-D window lies along x.
Window WindowOf(const Graph& graph, const Node& node);

struct Padding {
  int64_t before = 0;
  int64_t after = 0;

  bool operator==(const Padding&) const = default;
};

// Whether every input after the first is a constant or is omitted.
bool HasConstantParameters(const Graph& graph, const Node& node);

// Returns a Pad node's padding for every axis.
std::vector<Padding> PaddingOf(const Graph& graph, const Node& node);

// Whether the node is a convolution or a matmul.
bool IsHeavy(const Node& node);

// Whether the node is Reshape, Flatten, Squeeze, Unsqueeze or Identity, which keep the elements' order.
bool IsReshape(const Node& node);

// Whether the node's outputs can be strided views of its first input.
bool IsView(const Graph& graph, const Node& node);

// Whether each element of the node's outputs is an element of its first input: a view, a max pool, or a
// resize by nearest neighbours. Such a node keeps an 8-bit tensor's scale.
bool SelectsElements(const Graph& graph, const Node& node);

// Returns the layout of a view operator's output, or nullopt if a reshape needs its input copied first.
std::optional<Layout> ViewOf(const Graph& graph, const Node& node, size_t output, const Layout& input);

}  // namespace assay
