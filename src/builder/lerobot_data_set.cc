// Has Python convert a LeRobot data set to episodes: for assay/lerobot.h, and for LeRobotSamples.
#include <array>
#include <charconv>

#include "assay/lerobot.h"
#include "base/error.h"
#include "base/files.h"
#include "builder/lerobot_samples.h"
#include "builder/python.h"
#include "policy/interface.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> ConversionArguments(const fs::path& data_set, const PolicyInterface& features,
                                             const fs::path& into) {
  std::vector<std::string> arguments = {"episodes", Format("--data-set={}", data_set.string()),
                                        Format("--into={}", into.string())};
  for (const std::string& name : features.cameras) arguments.push_back(Format("--camera={}", name));
  for (const TensorInfo& input : features.tensors) arguments.push_back(Format("--tensor={}", input.name));
  return arguments;
}

// Returns the number of the episode that is now on disk, or nothing once Python has ended.
std::optional<int64_t> AwaitEpisode(const Process& process) {
  std::string line;
  for (std::array<std::byte, 1> letter{}; process.Read(letter) == 1;) {
    if (letter[0] != std::byte{'\n'}) {
      line += static_cast<char>(letter[0]);
      continue;
    }
    // Python's own start-up may print other lines.
    int64_t index = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), index);
    if (error == std::errc() && end == line.data() + line.size()) return index;
    line.clear();
  }
  return std::nullopt;
}

}  // namespace

bool IsLeRobotDataSet(const fs::path& path) {
  std::error_code ignored;
  const fs::path info = path / "meta/info.json";
  return fs::is_regular_file(info, ignored) && ReadFile(info).find("codebase_version") != std::string::npos;
}

void ForEachLeRobotEpisode(const Policy& policy, const fs::path& data_set,
                           const std::function<void(const LeRobotEpisode&)>& take,
                           const std::string& python) {
  const PolicyInterface& features = InterfaceOf(policy);
  const TemporaryFolder folder;
  const fs::path into = folder.path() / "episodes";
  PythonRun run(python, "pyarrow", ConversionArguments(data_set, features, into),
                {.is_read = true, .is_written = true});
  while (const std::optional<int64_t> index = AwaitEpisode(run.process())) {
    const std::string name = Format("episode_{:06}", *index);
    LeRobotEpisode episode = {*index, data_set / name, into / name, {.actions = into / name / "actions.csv"}};
    if (!features.cameras.empty()) episode.files.inputs.push_back(episode.folder);
    if (!features.tensors.empty()) episode.files.inputs.push_back(episode.folder / "observations.npz");
    WithContext(episode.name.string(), [&] { take(episode); });
    if (!run.process().Write(std::array{std::byte{'\n'}})) break;
  }
  run.Finish(into, "did not read the data set");
}

LeRobotSamples::LeRobotSamples(std::vector<SizeBuild>& sizes) {
  const auto& [model, failure] = sizes[0].bound;
  const BuildOptions& options = sizes[0].options;
  if (failure || !model.recipe || !HasState(model.recipe_or_null()) || !IsLeRobotDataSet(options.samples))
    return;
  const PolicyInterface features =
      DescribePolicy(*model.recipe, model.signature.inputs, model.signature.outputs);
  ProgressOf(options)(Format("reading episodes of {}", options.samples.string()));
  const fs::path into = folder_.emplace().path() / "episodes";
  std::vector<std::string> arguments = ConversionArguments(options.samples, features, into);
  arguments.emplace_back("--as-samples");
  PythonRun(options.checkpoint.python, "pyarrow", arguments).Finish(into, "did not read the data set");
  for (SizeBuild& one : sizes) one.options.samples = into;
}

}  // namespace assay
