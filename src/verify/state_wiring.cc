#include <algorithm>

#include "verify/policy_evidence.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// Of LSTM, GRU and RNN. Only an LSTM has the second state, its cell.
constexpr size_t kFirstStateOperand = 5;
constexpr size_t kFirstStateResult = 1;

// One that runs over a sequence of its own, such as a window of observations, may well start from zeros.
bool TakesOneStep(const Graph& graph, const Node& node) {
  if (node.op != "LSTM" && node.op != "GRU" && node.op != "RNN") return false;
  return graph.values[node.inputs[0]].HasFixedShape() &&
         graph.ShapeOf(node.inputs[0])[node.Int("layout", 0)] == 1;
}

// Whether the node's state leads to one of `ends`. The hidden state is also its first result.
bool StateReaches(const Graph& graph, const Node& node, size_t state, const std::vector<ValueId>& ends) {
  const auto reaches = [&](size_t result) {
    return result < node.outputs.size() && node.outputs[result] != kNoValue &&
           Reaches(graph, node.outputs[result], ends);
  };
  return reaches(kFirstStateResult + state) || (state == 0 && reaches(0));
}

// A loop over a window, written in Python, is a chain of such nodes.
bool StartsChain(const Graph& graph, const Node& node) {
  std::vector<ValueId> starts;
  for (const Node& other : graph.nodes) {
    if (&other != &node && other.op == node.op && other.Input(kFirstStateOperand) != kNoValue)
      starts.push_back(other.Input(kFirstStateOperand));
  }
  return StateReaches(graph, node, 0, starts);
}

void CheckOneState(const BoundModel& model, const Node& node, size_t state, Findings& findings) {
  const Graph& graph = model.fixed;
  const Recipe& recipe = model.recipe.value();
  const ValueId start = node.Input(kFirstStateOperand + state);
  const auto gives = [&](size_t which, const std::string& output) {
    return StateReaches(graph, node, which, {graph.Find(output)});
  };
  // A smaller one, such as a flag that resets the memory, also leads there.
  const auto could_hold_state = [&](const std::string& input) {
    return ElementCount(graph.ShapeOf(graph.Find(input))) >= node.Int("hidden_size", 1);
  };
  bool is_fed = false;
  for (const auto& [name, input] : recipe.inputs) {
    if (start == kNoValue || !Reaches(graph, graph.Find(name), {start})) continue;
    is_fed = true;
    if (input.feed == Feed::kConstant) {
      findings.push_back(
          Fail(
              R"('{}' is the state of {}, but the recipe feeds it a constant, so the policy would forget each step: set feed = "state")",
              name, node.Describe())
              .About(name));
    } else if (input.feed == Feed::kState && node.op == "LSTM" && !gives(state, input.from) &&
               gives(1 - state, input.from)) {
      findings.push_back(Fail("'{}' is the {} state of {}, but from = \"{}\" is the other one: swap the two",
                              name, std::string_view(state == 0 ? "hidden" : "cell"), node.Describe(),
                              input.from)
                             .About(name));
    } else if (input.feed == Feed::kState && !gives(state, input.from) && could_hold_state(name)) {
      findings.push_back(
          Fail("'{}' is the state of {}, but '{}', from which it is fed, does not come from that layer, so "
               "the policy has no memory there: return the new state, or correct 'from'",
               name, node.Describe(), input.from)
              .About(name));
    }
  }
  if (is_fed || StartsChain(graph, node)) return;
  findings.push_back(Fail("{} takes one step at a time, but its state starts from constants at every step, "
                          "so the policy has no memory: the export froze it.\n"
                          "Export the state as inputs and outputs. Assay does that for a TorchScript or "
                          "PyTorch module that keeps it in buffers.",
                          node.Describe())
                         .About(node.name.empty() ? node.op : node.name));
}

// An input that the caller gives, and that leads to an unused output of its own shape.
void FindUncarriedStates(const BoundModel& model, Findings& findings) {
  const Graph& graph = model.fixed;
  const Recipe& recipe = model.recipe.value();
  for (const TensorInfo& input : model.signature.inputs) {
    const InputRecipe& value = recipe.inputs.at(input.name);
    if (value.feed != Feed::kTensor || value.LongestHistory() > 1 || !value.terms.empty() ||
        model.signature.inputs.size() == 1)
      continue;
    const auto is_partner = [&](const TensorInfo& output) {
      return output.shape == input.shape && !recipe.outputs.contains(output.name) &&
             !IsStateOutput(recipe, output.name) &&
             Reaches(graph, graph.Find(input.name), {graph.Find(output.name)});
    };
    const auto partner = std::ranges::find_if(model.signature.outputs, is_partner);
    if (partner == model.signature.outputs.end()) continue;
    findings.push_back(Warn(
        R"('{}' has the shape of the unused output '{}', and the caller must give it: if it is the policy's memory, set feed = "state" and from = "OUTPUT")",
        input.name, partner->name));
  }
}

}  // namespace

Findings CheckStateWiring(const BoundModel& model) {
  Findings findings;
  for (const Node& node : model.fixed.nodes) {
    if (!TakesOneStep(model.fixed, node)) continue;
    for (size_t state = 0; state < (node.op == "LSTM" ? 2 : 1); ++state)
      CheckOneState(model, node, state, findings);
  }
  FindUncarriedStates(model, findings);
  return findings;
}

}  // namespace assay
