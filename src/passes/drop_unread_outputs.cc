#include "graph/editor.h"
#include "passes/passes.h"

namespace assay {

// Exporters name these outputs because training needs them. No kernel of ours computes them.
void DropUnreadOutputs(Graph& graph) {
  Editor::Rewrite(graph, [](Editor& editor, NodeId id) {
    if (editor.node(id).op != "LayerNormalization" && editor.node(id).op != "MaxPool") return;
    Node node = editor.node(id);
    while (node.outputs.size() > 1 && !editor.IsRead(node.outputs.back())) node.outputs.pop_back();
    editor.Replace(id, node);
  });
}

}  // namespace assay
