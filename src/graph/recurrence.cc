#include "graph/recurrence.h"

#include <algorithm>

#include "base/error.h"
#include "graph/operands.h"
#include "graph/proto.h"

namespace assay {
namespace {

constexpr size_t kInputWeights = 1;
constexpr size_t kHiddenWeights = 2;
constexpr size_t kBiases = 3;
constexpr size_t kSequenceLengths = 4;
constexpr size_t kPeepholes = 7;
// The sequence is unrolled, so the plan grows with its length.
constexpr int64_t kLongestSequence = 128;

bool HasDefaultActivations(const Node& node, int64_t directions) {
  const auto found = node.attributes.find("activations");
  if (found == node.attributes.end()) return true;
  const auto* list = std::get_if<Opaque>(&found->second);
  onnx::AttributeProto proto;
  if (list == nullptr || !proto.ParseFromString(list->bytes)) return false;
  std::vector<std::string> defaults;
  for (int64_t i = 0; i < directions; ++i) {
    defaults.emplace_back("Sigmoid");
    defaults.insert(defaults.end(), node.op == "LSTM" ? 2 : 1, "Tanh");
  }
  return std::ranges::equal(proto.strings(), defaults);
}

bool TakesWholeSequences(const Graph& graph, const Node& node, int64_t steps) {
  if (node.Input(kSequenceLengths) == kNoValue) return true;
  return graph.ConstantOf(node.inputs[kSequenceLengths]) != nullptr &&
         std::ranges::all_of(IntsOperand(graph, node, kSequenceLengths, "sequence_lens"),
                             [&](int64_t length) { return length == steps; });
}

void RequirePlainForm(const Graph& graph, const Node& node, int64_t steps, int64_t directions) {
  if (node.Int("layout", 0) != 0) ThrowUnsupported("layout = 1, with the batch first, is not supported");
  if (node.Has("clip")) ThrowUnsupported("clip is not supported");
  if (node.Int("input_forget", 0) != 0) ThrowUnsupported("input_forget is not supported");
  if (node.Input(kPeepholes) != kNoValue) ThrowUnsupported("peepholes are not supported");
  if (!HasDefaultActivations(node, directions))
    ThrowUnsupported("activations other than the default Sigmoid and Tanh are not supported");
  if (!TakesWholeSequences(graph, node, steps))
    ThrowUnsupported("sequence_lens is not supported, unless it is a constant that gives the full length");
  if (steps > kLongestSequence)
    ThrowUnsupported("its sequence has {} steps, and the limit is {}", steps, kLongestSequence);
}

void RequireShape(const Graph& graph, ValueId operand, const Shape& shape) {
  if (operand == kNoValue || graph.ShapeOf(operand) == shape) return;
  ThrowInvalid("its input '{}' is {}, but must be {}; export the model again", graph.values[operand].name,
               ToString(graph.ShapeOf(operand)), ToString(shape));
}

}  // namespace

bool IsRecurrent(const Node& node) { return node.op == "LSTM" || node.op == "GRU"; }

Recurrence ReadRecurrence(const Graph& graph, const Node& node) {
  const Tensor& input_weights = ConstantOperand(graph, node, kInputWeights);
  const Tensor& hidden_weights = ConstantOperand(graph, node, kHiddenWeights);
  if (input_weights.type() != DataType::kFloat32)
    ThrowUnsupported("there is no {} kernel for this operator", NameOf(input_weights.type()));
  const Shape& sequence = graph.ShapeOf(node.inputs[Recurrence::kSequence]);
  if (sequence.size() != 3 || hidden_weights.shape().size() != 3)
    ThrowInvalid("its sequence and its weights must have 3 dimensions; export the model again");
  if (ElementCount(sequence) == 0 || hidden_weights.size() == 0) ThrowUnsupported("an input has no elements");
  const auto direction = node.Get<std::string>("direction", "forward");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional")
    ThrowInvalid("'{}' is not a direction; export the model again", direction);
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  RequirePlainForm(graph, node, sequence[0], directions);

  Recurrence result = {.is_lstm = node.op == "LSTM",
                       .linear_before_reset = node.Int("linear_before_reset", 0) != 0,
                       .steps = sequence[0],
                       .batch = sequence[1],
                       .hidden_size = hidden_weights.shape()[2]};
  if (node.Int("hidden_size", 0) != result.hidden_size)
    ThrowUnsupported("its hidden_size is not the {} of its weights", result.hidden_size);
  const int64_t rows = (result.is_lstm ? 4 : 3) * result.hidden_size;
  RequireShape(graph, node.inputs[kInputWeights], {directions, rows, sequence[2]});
  RequireShape(graph, node.inputs[kHiddenWeights], {directions, rows, result.hidden_size});
  RequireShape(graph, node.Input(kBiases), {directions, 2 * rows});
  for (const size_t state : {Recurrence::kInitialHidden, Recurrence::kInitialCell})
    RequireShape(graph, node.Input(state), {directions, result.batch, result.hidden_size});

  const Tensor biases = node.Input(kBiases) == kNoValue
                            ? Tensor(DataType::kFloat32, {2 * directions * rows})
                            : ConstantOperand(graph, node, kBiases).Reshaped({2 * directions * rows});
  for (int64_t i = 0; i < directions; ++i) {
    result.directions.push_back({
        .is_reversed = i == 1 || direction == "reverse",
        .input_weights = input_weights.Rows(i, 1).Reshaped({rows, sequence[2]}),
        .hidden_weights = hidden_weights.Rows(i, 1).Reshaped({rows, result.hidden_size}),
        .input_bias = biases.Rows(2 * i * rows, rows),
        .hidden_bias = biases.Rows(((2 * i) + 1) * rows, rows),
    });
  }
  return result;
}

}  // namespace assay
