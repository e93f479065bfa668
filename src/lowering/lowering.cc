#include "lowering/lowering.h"

#include "base/text.h"
#include "graph/operands.h"
#include "lowering/hailo/device.h"
#include "lowering/offline_device.h"
#include "passes/half_precision.h"

namespace assay {

std::set<std::string> NodesToKeep(const Graph& graph, const std::vector<std::string>& names) {
  std::set<std::string> outputs;
  for (const std::string& name : names) {
    std::vector<std::string> known;
    bool is_found = false;
    for (const Node& node : graph.nodes) {
      const auto first = std::ranges::find_if(node.outputs, [](ValueId id) { return id != kNoValue; });
      if (first == node.outputs.end()) continue;
      const std::string& output = graph.values[*first].name;
      const bool matches = node.name == name || output == name ||
                           (name.ends_with('*') && node.name.starts_with(name.substr(0, name.size() - 1)));
      if (matches) outputs.insert(output);
      is_found = is_found || matches;
      known.push_back(node.name);
    }
    if (!is_found)
      ThrowInvalid(
          "--keep-float names '{}'{}, but the model has no such node: `assay bench --layers` lists their "
          "names",
          name, Suggestion(name, known));
  }
  return outputs;
}

bool HasFp16Layers(const Graph& fixed) {
  return std::ranges::any_of(fixed.nodes, [&](const Node& node) {
    return IsHeavy(node) && fixed.values[node.Output()].type == DataType::kFloat16;
  });
}

std::vector<std::string> DecodingLayers(const Graph& fixed) {
  const std::vector<std::string> last = ChooseHalfNodes(fixed, {}).kept[kAfterTheLastLayers];
  std::vector<std::string> layers;
  for (const Node& node : fixed.nodes) {
    if (CanQuantize(fixed, node) && std::ranges::count(last, node.name) > 0) layers.push_back(node.name);
  }
  return layers;
}

const OfflineDevice* FindOfflineDevice(const std::string& backend) {
  static const HailoDevice kHailo;
  return backend == kHailoBackend ? &kHailo : nullptr;
}

}  // namespace assay
