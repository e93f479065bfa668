#include <algorithm>

#include "graph/editor.h"
#include "graph/operands.h"
#include "passes/layers.h"
#include "passes/passes.h"

namespace assay {
namespace {

bool PadsPictureWithZeros(const Graph& graph, const Node& pad) {
  if (pad.op != "Pad" || !HasConstantParameters(graph, pad)) return false;
  if (pad.Get<std::string>("mode", "constant") != "constant" ||
      FloatOperand(graph, pad, 2, "value", 0) != 0) {
    return false;
  }
  const std::vector<Padding> padding = PaddingOf(graph, pad);
  return padding.size() == 4 && padding[0] == Padding{} && padding[1] == Padding{} &&
         std::ranges::all_of(padding,
                             [](const Padding& axis) { return axis.before >= 0 && axis.after >= 0; });
}

}  // namespace

// Only into convolutions: to a pool, padding is not the same as zeros.
void FoldPadding(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    if (editor.node(id).op != "Conv" || !IsLayer(graph, editor.node(id))) return;
    Node conv = editor.node(id);
    const std::optional<NodeId> pad = editor.Producer(conv.inputs[0]);
    if (!pad || !PadsPictureWithZeros(graph, editor.node(*pad))) return;

    const std::vector<Padding> padding = PaddingOf(graph, editor.node(*pad));
    const Window window = WindowOf(graph, conv);
    conv.attributes.erase("auto_pad");
    conv.attributes["pads"] =
        std::vector<int64_t>{window.y.pad_before + padding[2].before, window.x.pad_before + padding[3].before,
                             window.y.pad_after + padding[2].after, window.x.pad_after + padding[3].after};
    conv.inputs[0] = editor.node(*pad).inputs[0];
    editor.Replace(id, conv);
  });
}

}  // namespace assay
