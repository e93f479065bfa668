#include "builder/python.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/shared_libraries.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTimmPrefix = "timm:";
constexpr std::string_view kHubPrefix = "hf:";

// As assay_export/__main__.py exits.
constexpr int kRefused = 2;
constexpr int kFailedCheck = 3;
constexpr int kPackageMissing = 4;
constexpr int kUnavailable = 5;

// build/ of a checkout, the root of an archive, or the `assay` folder of the Python package.
fs::path Installation() { return LibraryFolder().parent_path(); }

fs::path ExportPackage() {
  for (const fs::path& folder : {Installation() / "python", Installation().parent_path()}) {
    if (fs::exists(folder / "assay_export/__main__.py")) return folder / "assay_export";
  }
  ThrowUnavailable("the Python package 'assay_export' is missing from '{}': install Assay again",
                   (Installation() / "python").string());
}

std::string Interpreter(const std::string& named) {
  if (!named.empty()) return named;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(variable);
    if (prefix != nullptr && *prefix != '\0' && fs::exists(fs::path(prefix) / "bin/python"))
      return fs::path(prefix) / "bin/python";
  }
  const fs::path provided = Installation().parent_path() / ".env-torch/bin/python";
  return fs::exists(provided) ? provided.string() : "python3";
}

std::vector<std::string> FlagsFor(const BuildOptions& options) {
  const CheckpointOptions& checkpoint = options.checkpoint;
  std::vector<std::string> flags;
  const auto add = [&](std::string_view flag, const std::string& value) {
    if (!value.empty()) flags.push_back(Format("--{}={}", flag, value));
  };
  add("model-class", checkpoint.model_class);
  add("model-args", checkpoint.model_args);
  add("factory", checkpoint.factory);
  add("strip-prefix", checkpoint.strip_prefix);
  for (const std::string& input : checkpoint.inputs) add("input", input);
  for (const std::string& name : checkpoint.output_names) add("output-name", name);
  if (checkpoint.opset != 0) add("opset", std::to_string(checkpoint.opset));
  if (options.size) add("size", Format("{}x{}", options.size->height, options.size->width));
  if (!options.dynamic) add("fixed-batch", std::to_string(options.batch ? options.batch->opt : 0));
  if (!options.recipe.empty()) flags.emplace_back("--has-recipe");
  if (options.threads != 0) add("threads", std::to_string(options.threads));
  return flags;
}

}  // namespace

bool IsCheckpoint(const fs::path& model) {
  if (model.string().starts_with(kTimmPrefix)) return true;
  std::error_code ignored;
  if (!fs::is_regular_file(model, ignored)) {
    const auto holds = [&](const char* file) { return fs::exists(model / file, ignored); };
    // The last two are LeRobot's: a policy, and a checkpoint of its training.
    return model.string().starts_with(kHubPrefix) || holds("config.json") ||
           holds("policy_preprocessor.json") || holds("pretrained_model/config.json");
  }
  const FileKind kind = KindOfFile(model);
  return kind == FileKind::kCheckpoint || kind == FileKind::kSafetensors ||
         (kind == FileKind::kZip && ExtensionOf(model) == ".pt2");
}

std::string OnnxNameFor(const std::string& source) {
  if (source.starts_with(kTimmPrefix) || source.starts_with(kHubPrefix)) {
    const std::string name = source.substr(0, source.find('@'));
    return name.substr(name.find_last_of(":/") + 1) + ".onnx";
  }
  return (fs::is_directory(source) ? fs::canonical(source).filename() : fs::path(source).stem()).string() +
         ".onnx";
}

void DraftInPython(const std::string& source, const fs::path& draft, const std::string& name,
                   const BuildOptions& options) {
  if (!IsCheckpoint(source)) RefuseFile(source, KindOfFile(source), "a PyTorch checkpoint");
  const std::string python = Interpreter(options.checkpoint.python);
  if (options.progress) options.progress(Format("exporting {} with {}", source, python));
  std::vector<std::string> arguments = {Format("--source={}", source),
                                        Format("--model={}", (draft / name).string())};
  std::ranges::move(FlagsFor(options), std::back_inserter(arguments));
  PythonRun(python, "PyTorch", arguments).Finish(draft / name, "exported nothing");
}

PythonRun::PythonRun(const std::string& python, std::string_view needs,
                     const std::vector<std::string>& arguments, const ProcessOptions& options)
    : python_(Interpreter(python)) {
  std::vector<std::string> command = {python_, ExportPackage()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  try {
    process_ = std::make_unique<Process>(command, options);
  } catch (const Error& error) {
    ThrowUnavailable("{}; name a Python that has {} with --python", error.what(), needs);
  }
}

void PythonRun::Finish(const fs::path& result, std::string_view failure) {
  const int status = process_->Wait().value();
  if (status == 0 && fs::exists(result)) return;

  const fs::path message = result.parent_path() / "error.txt";
  const std::string cause = fs::exists(message) ? ReadFile(message) : "";
  if (status == kRefused && !cause.empty()) ThrowInvalid("{}", cause);
  if (status == kFailedCheck && !cause.empty()) ThrowFailedCheck("{}", cause);
  if (status == kUnavailable && !cause.empty()) ThrowUnavailable("{}", cause);
  if (status == kPackageMissing && !cause.empty()) {
    const bool is_checkout = fs::exists(Installation().parent_path() / "python/environment.yml");
    ThrowUnavailable("{}\nOr name another Python with --python{}.", cause,
                     is_checkout ? "; `make torch` provides one, as .env-torch/bin/python" : "");
  }
  ThrowUnavailable(
      "'{}' ended with status {}, and {}{}", python_, status, failure,
      status > 128 ? ": it was killed, perhaps for lack of memory" : ": it must be Python 3.10 or later");
}

}  // namespace assay
