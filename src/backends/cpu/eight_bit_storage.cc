#include "backends/cpu/eight_bit_storage.h"

#include <algorithm>
#include <utility>

#include "graph/editor.h"
#include "graph/operands.h"
#include "graph/quantized_constants.h"
#include "passes/node_writer.h"

namespace assay {
namespace {

// The gate cuts a model between a QuantizeLinear and its DequantizeLinear. With a rounding beside each, it
// tries the same kernels as the whole model runs.
void MarkUnpairedEnds(Graph& graph) {
  ExpandNodes(graph, [&](NodeWriter& writer, const Node& node) {
    const bool quantizes = node.op == "QuantizeLinear";
    if (!quantizes && node.op != "DequantizeLinear") return kNoValue;
    const DataType type = graph.values[quantizes ? node.outputs[0] : node.inputs[0]].type;
    const std::optional<QuantParams> quant = QuantParamsOf(graph, node, 1, type);
    const Value& floats = graph.values[quantizes ? node.inputs[0] : node.outputs[0]];
    if (!quant || floats.type != DataType::kFloat32 || !floats.HasFixedShape()) return kNoValue;
    if (!quantizes) {
      graph.values[node.outputs[0]].stored_as = quant;
      return kNoValue;
    }
    const ValueId rounded = writer.Elementwise(std::string(kActivationOp), {node.inputs[0]});
    writer.last().epilogue.activation = RoundingTo(*quant);
    return writer.Quantize(rounded, node.inputs[1], node.Input(2), type);
  });
}

void AbsorbRounding(Editor& editor, NodeId id) {
  Node node = editor.node(id);
  std::vector<Value>& values = editor.graph().values;
  const Activation rounding = std::exchange(node.epilogue.activation, {});
  const QuantParams quant = {rounding.alpha, static_cast<int>(rounding.beta)};
  values[node.outputs[0]].stored_as = quant;
  if (node.op != kActivationOp) return editor.Replace(id, node);
  std::optional<QuantParams>& before = values[node.inputs[0]].stored_as;
  if (!before && editor.PrivateProducer(node.inputs[0])) before = quant;
  node.op = "Identity";
  editor.Replace(id, node);
  if (before == quant) editor.Bypass(id, node.inputs[0]);
}

void HandOnStorage(Graph& graph, const Node& node) {
  const bool joins = node.op == "Concat";
  if (node.Input(0) == kNoValue || (!joins && !SelectsElements(graph, node))) return;
  const std::optional<QuantParams> quant = graph.values[node.inputs[0]].stored_as;
  const auto is_alike = [&](ValueId id) { return graph.values[id].stored_as == quant; };
  if (!quant || (joins && !std::ranges::all_of(node.inputs, is_alike))) return;
  for (const ValueId output : node.outputs) {
    if (output != kNoValue) graph.values[output].stored_as = quant;
  }
}

// So that each part can be written in place: a float part by its own node, and any other by a table.
void StorePartsAsTheirConcat(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Node& node = editor.node(id);
    if (node.op != "Concat") return;
    for (const ValueId part : node.inputs) {
      if (!graph.values[part].stored_as && editor.PrivateProducer(part))
        graph.values[part].stored_as = graph.values[node.outputs[0]].stored_as;
    }
  });
  ExpandNodes(graph, [&](NodeWriter& writer, const Node& node) {
    const std::optional<QuantParams> quant =
        node.op == "Concat" ? graph.values[node.outputs[0]].stored_as : std::nullopt;
    if (!quant) return kNoValue;
    std::vector<ValueId> parts = node.inputs;
    for (ValueId& part : parts) {
      if (graph.values[part].stored_as.value_or(*quant) == quant) continue;
      part = writer.Elementwise("Identity", {part});
      graph.values[part].stored_as = quant;
    }
    return writer.Add("Concat", parts, writer.ShapeOf(node.outputs[0]), node.attributes);
  });
}

}  // namespace

void StoreInEightBits(Graph& graph) {
  MarkUnpairedEnds(graph);
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Epilogue& epilogue = editor.node(id).epilogue;
    if (epilogue.activation.kind == Activation::kQuantize &&
        epilogue.residual != Residual::kAfterActivation) {
      AbsorbRounding(editor, id);
    } else {
      HandOnStorage(graph, editor.node(id));
    }
  });
  StorePartsAsTheirConcat(graph);
}

}  // namespace assay
