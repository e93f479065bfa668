#include <algorithm>

#include "base/text.h"
#include "verify/checks/checks.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// By names alone, as the stages hand tensors to each other.
bool PassesThroughStages(const CheckContext& context, const std::string& input) {
  const Graph& graph = context.model.graph;
  const std::set<ValueId> reached = ReachedByValue(graph, graph.Find(input));
  std::set<std::string> carriers = {input};
  for (const StageInfo& stage : context.stages()) {
    if (std::ranges::none_of(stage.inputs, [&](const std::string& name) { return carriers.contains(name); }))
      continue;
    for (const std::string& output : stage.outputs) {
      if (reached.contains(graph.Find(output))) carriers.insert(output);
    }
  }
  return std::ranges::any_of(graph.outputs,
                             [&](ValueId id) { return carriers.contains(graph.values[id].name); });
}

}  // namespace

Findings CheckConnectivity(CheckContext& context) {
  const Graph& graph = context.model.graph;
  Graph simplified = context.model.fixed;
  Simplify(simplified);

  const auto reaches = [&](const Graph& one, ValueId input) {
    return Reaches(one, input, context.model.OutputsInUse(one));
  };
  const std::string ends = QuotedList(NamesOf(graph.Describe(context.model.OutputsInUse(graph))));

  Findings findings;
  std::vector<std::string> reaching = NamesOf(context.model.signature.inputs);
  for (const ValueId input : graph.inputs) {
    const std::string& name = graph.values[input].name;
    if (!reaches(graph, input) && Reaches(graph, input, graph.outputs)) {
      // One fixed number, such as the index into mjlab's reference motion, is how a recipe sets such an input
      // aside.
      if (OwnValues(context.model.recipe_or_null(), name).size() == 1) {
        std::erase(reaching, name);
        continue;
      }
      findings.push_back(
          Fail("input '{}' does not reach {}, but only outputs that the recipe does not use", name, ends)
              .About(name));
    } else if (!reaches(graph, input)) {
      const bool is_read = !ReadersOf(graph, input).empty();
      findings.push_back(Fail("input '{}' reaches no output{}: the model ignores it, or the export traced "
                              "its value as a constant",
                              name, is_read ? ", except through its shape" : "")
                             .About(name));
    } else if (!reaches(context.model.fixed, input) || !reaches(simplified, input)) {
      findings.push_back(
          Fail("input '{}' no longer reaches an output once constants are folded and layers fused", name)
              .About(name));
    } else if (!PassesThroughStages(context, name)) {
      findings.push_back(Fail("input '{}' is lost between the engine's stages", name).About(name));
    }
  }
  findings.push_back(Pass("{} {} {}", QuotedList(reaching), reaching.size() == 1 ? "reaches" : "reach",
                          context.model.OutputsInUse(graph).size() == 1 ? ends : "the outputs"));
  return findings;
}

}  // namespace assay
