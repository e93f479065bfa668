// A plan holds integers and booleans as floats, so that every kernel, on every device, serves them too.
//
// That is exact for indices, masks and sizes, which are small. To be sure of it, the least and the greatest
// value of each tensor are worked out from the graph, and a node whose answer could be rounded, or could wrap
// around in its own type, is declined. An int32 or int64 input may hold anything. It can be moved, clipped,
// cast to a float or a boolean, compared with small values, and used as an index, none of which its rounding
// can change.
#pragma once

#include <map>

#include "graph/graph.h"

namespace assay {

// Far enough below a float's 2^24 that the quotient of two such numbers truncates to the right integer.
inline constexpr int64_t kLargestExactInteger = int64_t{1} << 23;

struct Range {
  double low = -kInfinity;
  double high = kInfinity;
  bool is_exact = true;  // Whether the floats are the very values.
};

class IntegerRanges {
 public:
  explicit IntegerRanges(const Graph& graph) : graph_(graph) {}

  // Records the ranges of the node's outputs. Throws kUnsupported if floats could give another answer.
  void Follow(const Node& node);
  // Throws kUnsupported if the value may have been rounded.
  void RequireExact(ValueId value) const;

 private:
  Range Of(ValueId value) const;
  Range Small(ValueId value) const;
  Range Selected(const Node& node) const;
  Range Computed(const Node& node) const;
  Range Cast(const Node& node) const;
  void FollowFloats(const Node& node);

  const Graph& graph_;
  std::map<ValueId, Range> ranges_;
};

}  // namespace assay
