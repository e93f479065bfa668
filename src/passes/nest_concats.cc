#include "graph/editor.h"
#include "passes/passes.h"

namespace assay {

// A value can lie in place in only one Concat. So a DenseNet would copy all its earlier features for every
// layer.
void NestConcats(Graph& graph) {
  using Key = std::pair<int64_t, std::vector<ValueId>>;  // A Concat's axis and inputs, as it had them.
  std::map<Key, ValueId> joined;
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    if (editor.node(id).op != "Concat" || editor.node(id).Output() == kNoValue) return;
    Node node = editor.node(id);
    Key key = {node.Int("axis", 0), node.inputs};
    joined.emplace(key, node.outputs[0]);
    key.second.pop_back();
    const auto earlier = joined.find(key);
    if (earlier == joined.end()) return;
    node.inputs = {earlier->second, node.inputs.back()};
    editor.Replace(id, node);
  });
}

}  // namespace assay
