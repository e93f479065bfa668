#include <tuple>

#include "graph/editor.h"
#include "graph/quantized_constants.h"
#include "passes/passes.h"

namespace assay {

void FuseQuantization(Graph& graph) {
  // Some tools give each reader a pair of its own.
  std::map<std::tuple<ValueId, float, int>, ValueId> rounded;
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Node node = editor.node(id);
    const Node* first =
        node.op == "DequantizeLinear" ? editor.Producer(node.inputs[0], "QuantizeLinear") : nullptr;
    if (first == nullptr) return;
    const ValueId source = first->inputs[0];
    const DataType type = graph.values[node.inputs[0]].type;
    const std::optional<QuantParams> quant = QuantParamsOf(graph, node, 1, type);
    if (!quant || quant != QuantParamsOf(graph, *first, 1, type) ||
        graph.values[source].type != DataType::kFloat32)
      return;
    editor.Replace(id, {.name = node.name,
                        .op = std::string(kActivationOp),
                        .inputs = {source},
                        .outputs = node.outputs,
                        .epilogue = {RoundingTo(*quant)}});
    const auto [same, is_first] = rounded.try_emplace({source, quant->scale, quant->zero}, node.outputs[0]);
    if (!is_first) editor.Bypass(id, same->second);
  });
}

}  // namespace assay
