// LSTM and GRU, unrolled into linear layers and element-wise nodes.
//
// One product takes the inputs of the whole sequence, and all time steps share the state's weights. After
// fusion, a time step is 7 steps of the plan for an LSTM, and 5 for a GRU. States and gates keep the shape
// [1, batch, values], so that the last state is written straight into the model's output.
#include <algorithm>

#include "base/error.h"
#include "graph/recurrence.h"
#include "passes/node_writer.h"

namespace assay {
namespace {

constexpr int kValuesAxis = 2;

struct Layer {
  ValueId weights = kNoValue;
  ValueId bias = kNoValue;
};

struct State {
  ValueId hidden = kNoValue;
  ValueId cell = kNoValue;
};

// Writes the nodes of one direction.
class Unroller {
 public:
  Unroller(NodeWriter& writer, const Recurrence& recurrence, const Recurrence::Direction& direction)
      : writer_(writer), recurrence_(recurrence), direction_(direction), size_(recurrence.hidden_size) {
    const int64_t rows = direction.hidden_weights.shape()[0];
    const auto rows_from = [&](int64_t first, int64_t count) {
      return Layer{writer.Constant(direction.hidden_weights.Rows(first, count)),
                   writer.Constant(direction.hidden_bias.Rows(first, count))};
    };
    if (recurrence.is_lstm || recurrence.linear_before_reset) {
      gates_ = rows_from(0, rows);
    } else {
      gates_ = rows_from(0, 2 * size_);
      candidate_ = rows_from(2 * size_, size_);
    }
  }

  // Advances `state` to the end, and returns the hidden state of every time step, as [steps, batch, hidden].
  ValueId Run(ValueId sequence, State& state) {
    const ValueId inputs = Linear(
        sequence, {writer_.Constant(direction_.input_weights), writer_.Constant(direction_.input_bias)});
    std::vector<ValueId> results(recurrence_.steps);
    for (int64_t i = 0; i < recurrence_.steps; ++i) {
      const int64_t time = direction_.is_reversed ? recurrence_.steps - 1 - i : i;
      const ValueId input = writer_.Slice(inputs, 0, time, 1);
      state = recurrence_.is_lstm ? LstmStep(input, state) : State{GruStep(input, state.hidden)};
      results[time] = state.hidden;
    }
    return writer_.Concat(results, 0);
  }

 private:
  State LstmStep(ValueId input, const State& state) {
    const ValueId sums = Sum(Linear(state.hidden, gates_), input);
    const ValueId gates = Sigmoid(Gates(sums, 0, 3));
    const ValueId added = Product(Gates(gates, 0), Tanh(Gates(sums, 3)));
    const ValueId cell = Sum(Product(Gates(gates, 2), state.cell), added);
    return {Product(Gates(gates, 1), Tanh(cell)), cell};
  }

  ValueId GruStep(ValueId input, ValueId hidden) {
    const ValueId products = Linear(hidden, gates_);
    const ValueId gates = Sigmoid(Sum(Gates(products, 0, 2), Gates(input, 0, 2)));
    const ValueId reset = Gates(gates, 1);
    const ValueId remembered = recurrence_.linear_before_reset ? Product(reset, Gates(products, 2))
                                                               : Linear(Product(reset, hidden), candidate_);
    const ValueId candidate = Tanh(Sum(remembered, Gates(input, 2)));
    // (1 - update) * candidate + update * hidden, with one product fewer.
    return Sum(Product(Gates(gates, 0), writer_.Elementwise("Sub", {hidden, candidate})), candidate);
  }

  ValueId Linear(ValueId input, const Layer& layer) {
    Shape shape = writer_.ShapeOf(input);
    shape.back() = writer_.ShapeOf(layer.weights)[0];
    return writer_.Add(std::string(kLinearOp), {input, layer.weights, layer.bias}, shape);
  }

  ValueId Gates(ValueId all, int64_t first, int64_t count = 1) {
    return writer_.Slice(all, kValuesAxis, first * size_, count * size_);
  }
  ValueId Sum(ValueId left, ValueId right) { return writer_.Elementwise("Add", {left, right}); }
  ValueId Product(ValueId left, ValueId right) { return writer_.Elementwise("Mul", {left, right}); }
  ValueId Sigmoid(ValueId value) { return writer_.Elementwise("Sigmoid", {value}); }
  ValueId Tanh(ValueId value) { return writer_.Elementwise("Tanh", {value}); }

  NodeWriter& writer_;
  const Recurrence& recurrence_;
  const Recurrence::Direction& direction_;
  int64_t size_;
  Layer gates_;
  Layer candidate_;  // Only for a GRU that resets the state before the product.
};

// Returns the node's outputs: the hidden states of all time steps, the last one, and an LSTM's last cell.
std::vector<ValueId> Unroll(NodeWriter& writer, const Node& node, const Recurrence& recurrence) {
  std::vector<ValueId> sequences;
  std::vector<ValueId> hiddens;
  std::vector<ValueId> cells;
  for (int64_t index = 0; index < std::ssize(recurrence.directions); ++index) {
    const auto initial = [&](size_t operand) {
      return node.Input(operand) == kNoValue
                 ? writer.Constant(Tensor(DataType::kFloat32, {1, recurrence.batch, recurrence.hidden_size}))
                 : writer.Slice(node.inputs[operand], 0, index, 1);
    };
    State state = {initial(Recurrence::kInitialHidden),
                   recurrence.is_lstm ? initial(Recurrence::kInitialCell) : kNoValue};
    const ValueId sequence = Unroller(writer, recurrence, recurrence.directions[index])
                                 .Run(node.inputs[Recurrence::kSequence], state);
    sequences.push_back(
        writer.Reshape(sequence, {recurrence.steps, 1, recurrence.batch, recurrence.hidden_size}));
    hiddens.push_back(state.hidden);
    cells.push_back(state.cell);
  }
  std::vector<ValueId> results = {writer.Concat(sequences, 1), writer.Concat(hiddens, 0)};
  if (recurrence.is_lstm) results.push_back(writer.Concat(cells, 0));
  return results;
}

// Returns nullopt for a form that is left for the planner to decline, which it does with the reason.
std::optional<Recurrence> SupportedRecurrence(const Graph& graph, const Node& node) {
  if (!IsRecurrent(node)) return std::nullopt;
  try {
    return WithContext(node.Describe(), [&] { return ReadRecurrence(graph, node); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return std::nullopt;
  }
}

}  // namespace

void ExpandRecurrences(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, IsRecurrent)) return;
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    if (const std::optional<Recurrence> recurrence = SupportedRecurrence(graph, node)) {
      NodeWriter writer(graph, node);
      const std::vector<ValueId> results = Unroll(writer, node, *recurrence);
      std::ranges::move(std::move(writer).FinishAll(results), std::back_inserter(nodes));
    } else {
      nodes.push_back(node);
    }
  }
  graph.nodes = std::move(nodes);
  RemoveDeadNodes(graph);
}

}  // namespace assay
