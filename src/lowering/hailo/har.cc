#include "lowering/hailo/compiler_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

namespace assay {
namespace {

// The JSON of a large network has a few megabytes.
constexpr size_t kMostBytes = 32 << 20;

std::string RunTar(const std::vector<std::string>& command) {
  const TemporaryFolder folder;
  Process tar(command, {.log = folder.path() / "log", .is_read = true});
  std::string text(kMostBytes, '\0');
  text.resize(tar.Read(std::as_writable_bytes(std::span(text))));
  if (text.size() == kMostBytes)
    ThrowUnsupported("its list of layers is above {} MiB: check that it is a HAR", kMostBytes >> 20);
  if (tar.Wait() != 0)
    ThrowInvalid("it is no whole HAR: {}; copy it again", TailOfLog(folder.path() / "log", 2));
  return text;
}

// -1 for a name that ends in none.
int NumberOf(const std::string& name) {
  constexpr size_t kMostDigits = 9;
  const std::string digits = name.substr(name.find_last_not_of("0123456789") + 1);
  return digits.empty() || digits.size() > kMostDigits ? -1 : std::stoi(digits);
}

bool ReachesOutput(const HarLayers& layers, const std::string& start) {
  std::set<std::string> seen;
  for (std::vector<std::string> waiting = {start}; !waiting.empty();) {
    const auto layer = layers.find(waiting.back());
    waiting.pop_back();
    if (layer == layers.end() || !seen.insert(layer->first).second) continue;
    if (layer->second.type == "output_layer") return true;
    waiting.insert(waiting.end(), layer->second.readers.begin(), layer->second.readers.end());
  }
  return false;
}

bool ComesFrom(const HarLayer& layer, const StreamInfo& stream) {
  return std::ranges::count(layer.original_names, stream.node) > 0;
}

// By the name that the layer remembers, or else by its number: input_layer10 is the tenth, not the second.
void MatchInputs(const HarLayers& layers, std::vector<StreamInfo>& inputs) {
  std::map<std::string, std::string> found;
  int64_t count = 0;
  for (const auto& [name, layer] : layers) {
    if (layer.type != "input_layer") continue;
    ++count;
    const auto named =
        std::ranges::find_if(inputs, [&](const StreamInfo& input) { return ComesFrom(layer, input); });
    const int64_t index = named != inputs.end() ? named - inputs.begin() : NumberOf(name) - 1;
    if (index >= 0 && index < std::ssize(inputs)) found[inputs[index].tensor] = name;
  }
  std::vector<std::string> lost;
  std::vector<std::string> disconnected;
  for (StreamInfo& input : inputs) {
    if (!found.contains(input.tensor)) {
      lost.push_back(input.tensor);
      continue;
    }
    input.stream = found[input.tensor];
    if (!ReachesOutput(layers, input.stream))
      disconnected.push_back(Format("'{}' ({})", input.tensor, input.stream));
  }
  if (count != std::ssize(inputs) || !lost.empty()) {
    ThrowFailedCheck("it has {}, where the model has {}{}", Counted(count, "input"), inputs.size(),
                     lost.empty() ? "" : Format(": the compiler has lost {}", QuotedList(lost)));
  }
  if (!disconnected.empty())
    ThrowFailedCheck("{} is disconnected, and reaches no output: the HEF would ignore it",
                     Join(disconnected, ", "));
}

// An output's stream has the name of the layer before its output layer.
void MatchOutputs(const HarLayers& layers, std::vector<StreamInfo>& outputs) {
  int64_t count = 0;
  for (const auto& [name, layer] : layers) {
    if (layer.type == "output_layer") ++count;
    const bool is_last = std::ranges::any_of(layer.readers, [&](const std::string& reader) {
      return layers.contains(reader) && layers.at(reader).type == "output_layer";
    });
    for (StreamInfo& output : outputs) {
      if (is_last && ComesFrom(layer, output)) output.stream = name;
    }
  }
  if (count < std::ssize(outputs))
    ThrowFailedCheck("it has {}, where the model has {}", Counted(count, "output"), outputs.size());
}

}  // namespace

HarLayers ParseHarLayers(std::string_view json) {
  using Names = std::vector<std::string>;
  HarLayers layers;
  try {
    const nlohmann::json network = ParseJson<nlohmann::json>(json);
    for (const auto& [name, layer] : network.at("layers").items())
      layers[name] = {layer.at("type"), layer.value("output", Names()),
                      layer.value("original_names", Names())};
  } catch (const nlohmann::json::exception& error) {
    ThrowInvalid("its list of layers is damaged: {}; copy it again", JsonCause(error));
  }
  return layers;
}

HarLayers ReadHar(const std::filesystem::path& path) {
  const std::string archive = std::filesystem::absolute(path);
  return WithContext(path.string(), [&] {
    std::istringstream names(RunTar({"tar", "-tf", archive}));
    for (std::string name; std::getline(names, name);) {
      if (name.ends_with(".hn") && !name.ends_with(".fp.hn") && !name.ends_with(".native.hn"))
        return ParseHarLayers(RunTar({"tar", "-xOf", archive, "--", name}));
    }
    ThrowInvalid("it holds no list of layers, NETWORK.hn: check that it is a HAR");
  });
}

void MatchHar(const HarLayers& layers, Precompiled& target) {
  MatchInputs(layers, target.inputs);
  MatchOutputs(layers, target.outputs);
}

}  // namespace assay
