#include "verify/export_record.h"

#include <sstream>

#include "base/element_type.h"
#include "base/error.h"
#include "base/hash.h"

namespace assay {
namespace {

constexpr size_t kDigits = 8;

NamedTensors Under(const NamedTensors& arrays, const std::string& prefix) {
  NamedTensors found;
  for (const auto& [name, tensor] : arrays) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = tensor;
  }
  return found;
}

TransformExample ToExample(size_t index, const NamedTensors& arrays) {
  const auto pixels = arrays.find("picture");
  if (!arrays.contains("prepared") || pixels == arrays.end() || pixels->second.type() != DataType::kUint8 ||
      pixels->second.shape().size() != 3 || pixels->second.shape()[2] != 3) {
    ThrowInvalid("transform {} lacks its RGB picture, or its result", index);
  }
  const Shape& shape = pixels->second.shape();
  const std::span<const uint8_t> values = pixels->second.values<uint8_t>();
  return {.name = Format("a picture of {}x{}", shape[0], shape[1]),
          .picture = {.width = static_cast<int>(shape[1]),
                      .height = static_cast<int>(shape[0]),
                      .pixels = {values.begin(), values.end()}},
          .prepared = arrays.at("prepared")};
}

// One hash for each of its float constants, run together.
std::string HashesOf(const Graph& graph, const Node& node) {
  std::string hashes;
  for (const ValueId id : node.inputs) {
    const Tensor* constant = graph.ConstantOf(id);
    if (constant == nullptr || !IsFloat(constant->type()) || constant->size() < 2) continue;
    hashes += HashOf(BytesOf(*constant)).substr(0, kDigits);
  }
  return hashes;
}

}  // namespace

ExportRecord ParseExportRecord(const NamedTensors& arrays) {
  ExportRecord record;
  for (size_t i = 0;; ++i) {
    RecordedRun run = {Under(arrays, Format("run{}/in/", i)), Under(arrays, Format("run{}/out/", i))};
    if (run.answers.empty()) break;
    record.runs.push_back(std::move(run));
  }
  if (record.runs.empty()) ThrowInvalid("it holds no answers");
  for (size_t i = 0;; ++i) {
    const NamedTensors own = Under(arrays, Format("transform{}/", i));
    if (own.empty()) return record;
    record.transforms.push_back(ToExample(i, own));
  }
}

std::string HashWeights(const Graph& graph) {
  std::string lines;
  for (const Node& node : graph.nodes) {
    if (const std::string hashes = HashesOf(graph, node); !hashes.empty() && node.Output() != kNoValue)
      lines += Format("{} {}\n", hashes, graph.values[node.Output()].name);
  }
  return lines;
}

std::vector<std::string> ChangedWeights(const Graph& graph, const std::string& hashes) {
  std::map<std::string, std::string> recorded;
  std::istringstream lines(hashes);
  for (std::string own, output; std::getline(lines, own, ' ') && std::getline(lines, output);)
    recorded[output] = own;

  std::vector<std::string> changed;
  for (const Node& node : graph.nodes) {
    if (node.Output() == kNoValue) continue;
    const auto then = recorded.find(graph.values[node.Output()].name);
    const std::string now = HashesOf(graph, node);
    if (then == recorded.end() || then->second == now) continue;
    const bool has_bias = node.op == "Conv" || node.op == "ConvTranspose" || node.op == "Gemm";
    const bool only_bias = has_bias && then->second.substr(0, kDigits) == now.substr(0, kDigits);
    changed.push_back(Format("the {} of {}", only_bias ? "bias" : "weights", node.Describe()));
  }
  return changed;
}

}  // namespace assay
