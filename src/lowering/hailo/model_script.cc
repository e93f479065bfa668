#include "lowering/hailo/compiler_files.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/text.h"

namespace assay {
namespace {

struct Clash {
  std::string_view command;
  std::string_view reason;
};

constexpr auto kClashes = std::to_array<Clash>({
    {"normalization", "the recipe has normalised the input already"},
    {"input_conversion", "the recipe gives the input in the model's own colours"},
    {"resize", "the recipe gives the input at the model's own size"},
    {"transpose", "the engine gives and takes tensors as the model has them"},
    {"change_output_activation", "the host applies the model's last activations"},
    {"logits_layer", "the host applies the model's last activations"},
    {"nms_postprocess", "the host decodes and suppresses boxes"},
});

// "normalization", for "first = normalization([0, 0, 0], [255, 255, 255])". Empty if the line calls nothing.
std::string_view CommandOn(std::string_view line) {
  line = line.substr(0, line.find('#'));
  const size_t bracket = line.find('(');
  if (bracket == std::string_view::npos) return {};
  line = line.substr(0, bracket);
  return Trimmed(line.substr(line.rfind('=') + 1));
}

}  // namespace

std::string ReadModelScript(const std::filesystem::path& path) {
  if (path.empty()) return {};
  // UTF-16 is of an unknown kind until it is decoded.
  if (const FileKind kind = KindOfFile(path); kind != FileKind::kText && kind != FileKind::kUnknown)
    RefuseFile(path, kind, "a model script");
  const std::string text = ReadTextFile(path);
  std::istringstream lines(text);
  std::string clashes;
  bool has_command = false;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::string_view command = CommandOn(line);
    has_command = has_command || !command.empty();
    const auto* clash = std::ranges::find(kClashes, command, &Clash::command);
    if (clash != kClashes.end()) clashes += Format("\nline {}: {}, but {}", number, command, clash->reason);
  }
  if (!clashes.empty()) {
    ThrowInvalid("'{}' would change the network's inputs or outputs, so remove these commands:{}",
                 path.string(), clashes);
  }
  if (!has_command) {
    ThrowInvalid("'{}' holds no command, such as performance_param(compiler_optimization_level=max)",
                 path.string());
  }
  return text;
}

std::string WithCalibrationSize(const std::string& script, int64_t samples) {
  std::istringstream lines(script);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("calibset_size") < line.find('#')) return script;
  }
  return Format("model_optimization_config(calibration, calibset_size={})\n{}", samples, script);
}

}  // namespace assay
