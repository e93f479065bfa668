// Rewriting a graph while knowing who writes and who reads each value.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace assay {

using NodeId = int;

// Node ids stay valid throughout one Rewrite.
class Editor {
 public:
  // Calls `rule` on each node in order, then drops the nodes that are no longer needed.
  static void Rewrite(Graph& graph, const std::function<void(Editor&, NodeId)>& rule);

  Graph& graph() { return graph_; }
  const Graph& graph() const { return graph_; }
  const Node& node(NodeId id) const { return graph_.nodes[id]; }

  // Returns the node that writes the value, if exactly one operand of one node reads the value.
  std::optional<NodeId> PrivateProducer(ValueId value) const;
  std::optional<NodeId> Producer(ValueId value) const;
  // Returns the node that writes the value if it is an `op`, and otherwise null.
  const Node* Producer(ValueId value, std::string_view op) const;
  // Whether a node reads the value, or the value is an output of the graph.
  bool IsRead(ValueId value) const { return value != kNoValue && ReadCount(value) > 0; }

  int ReadCount(ValueId value) const { return value < std::ssize(reads_) ? reads_[value] : 0; }

  // The replacement may read only values that earlier nodes write. It inherits the node's precision.
  void Replace(NodeId id, Node replacement);
  // Fuses two nodes: `replacement` takes the position and outputs of `reader`, and `producer` is removed.
  void Merge(NodeId producer, NodeId reader, Node replacement);
  // Removes a node whose first output equals `value`, and points that output's readers at `value`.
  void Bypass(NodeId id, ValueId value);

 private:
  explicit Editor(Graph& graph);

  void FreeUnreadConstants();
  void Connect(NodeId id, int direction);

  Graph& graph_;
  std::vector<int> reads_;
  std::vector<ValueId> let_go_;  // What replaced nodes have read, since FreeUnreadConstants.
  std::vector<std::optional<NodeId>> producers_;
};

}  // namespace assay
