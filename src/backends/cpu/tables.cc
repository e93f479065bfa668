// A table is filled by the float kernels, on the 256 values that its input can have. So it gives their
// answers.
#include <numeric>

#include "backends/cpu/eight_bit_storage.h"
#include "graph/editor.h"
#include "graph/operands.h"
#include "kernels/convert.h"
#include "kernels/elementwise.h"

namespace assay {
namespace {

constexpr Extent kTableExtent = {1, 256};
using TableValues = std::array<float, 256>;

// A tensor as a function of the bytes of a stored one.
struct Tabulated {
  ValueId source = kNoValue;  // kNoValue for a constant number.
  TableValues values{};
};

class Tabulator {
 public:
  void Visit(Editor& editor, NodeId id) {
    const Graph& graph = editor.graph();
    const Node& node = editor.node(id);
    std::optional<Tabulated> result = Compute(graph, node);
    if (!result) return;
    const ValueId output = node.outputs[0];
    if (const std::optional<QuantParams> quant = graph.values[output].stored_as) {
      Tensor table(DataType::kUint8, {256});
      QuantizeRows(*quant, kTableExtent, {result->values.data()}, {table.values<uint8_t>().data()});
      DequantizeRows(*quant, kTableExtent, {table.values<uint8_t>().data()}, {result->values.data()});
      editor.Replace(id, {.name = node.name,
                          .op = std::string(kTableOp),
                          .inputs = {result->source},
                          .outputs = {output},
                          .attributes = {{"table", table}}});
    }
    known_[output] = *result;
  }

 private:
  std::optional<Tabulated> Find(const Graph& graph, ValueId value) const {
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    Tabulated result;
    if (const std::optional<float> number = ScalarOf(graph, value)) {
      result.values.fill(*number);
      return result;
    }
    const std::optional<QuantParams>& quant = graph.values[value].stored_as;
    if (!quant) return std::nullopt;
    std::array<uint8_t, 256> bytes{};
    std::iota(bytes.begin(), bytes.end(), 0);
    DequantizeRows(*quant, kTableExtent, {bytes.data()}, {result.values.data()});
    result.source = value;
    return result;
  }

  std::optional<Tabulated> Compute(const Graph& graph, const Node& node) const {
    using enum BinaryKind;
    // What joins each further operand to the first.
    static const std::map<std::string_view, std::vector<BinaryKind>> kKinds = {
        {"Identity", {}},    {kActivationOp, {}},      {"Add", {kAdd}}, {"Sub", {kSub}},
        {"Mul", {kMul}},     {"Div", {kDiv}},          {"Min", {kMin}}, {"Max", {kMax}},
        {"PRelu", {kPRelu}}, {kMulAddOp, {kMul, kAdd}}};
    const auto kinds = kKinds.find(node.op);
    if (kinds == kKinds.end() || node.inputs.size() != kinds->second.size() + 1) return std::nullopt;
    std::optional<Tabulated> result = Find(graph, node.inputs[0]);
    for (size_t i = 1; result && i < node.inputs.size(); ++i) {
      const std::optional<Tabulated> other = Find(graph, node.inputs[i]);
      if (other && result->source == kNoValue) result->source = other->source;
      if (!other || (other->source != kNoValue && other->source != result->source)) return std::nullopt;
      const TableValues so_far = result->values;
      ApplyBinary(kinds->second[i - 1], kTableExtent, {so_far.data()}, {other->values.data()},
                  {result->values.data()});
    }
    if (!result || result->source == kNoValue ||
        graph.values[result->source].shape != graph.values[node.outputs[0]].shape)
      return std::nullopt;
    ApplyEpilogue(node.epilogue, kTableExtent, {result->values.data()}, {}, {result->values.data()});
    return result;
  }

  std::map<ValueId, Tabulated> known_;
};

}  // namespace

void MakeTables(Graph& graph) {
  Tabulator tabulator;
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) { tabulator.Visit(editor, id); });
}

}  // namespace assay
