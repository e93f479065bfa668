// HailoDevice::Compile: only prepares the compiler's folder, takes a HEF back from it, or runs the compiler.
#include <algorithm>
#include <fstream>

#include "backends/registry.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "lowering/hailo/compiler_files.h"
#include "lowering/hailo/cut.h"
#include "lowering/hailo/device.h"
#include "lowering/hailo/job.h"
#include "verify/checks/checks.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

void CheckHar(const fs::path& path, CompilerJob& job) {
  const HarLayers layers = ReadHar(path);
  WithContext(path.string(), [&] { MatchHar(layers, job.target); });
}

Finding TakeHef(const fs::path& path, CompilerJob& job) {
  job.target.file = ReadFile(path);
  if (job.target.file.empty()) RefuseFile(path, FileKind::kEmpty, "a HEF");
  return WithContext(path.string(), [&] { return ExamineHef(job.target); });
}

// The optimiser goes on without fine-tuning if it has no GPU or too few samples, and says so only in its log.
Findings OptimizerWarnings(const fs::path& log) {
  std::ifstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const size_t start = line.find("Reducing optimization level");
    if (start == std::string::npos) continue;
    return {Warn("Hailo's optimiser may have lost accuracy that a GPU and {} samples would keep. It says: {}",
                 kSamplesToFineTune, line.substr(start, line.find_first_of("\r\x1b", start) - start))};
  }
  return {};
}

void RequireSameModelScript(const fs::path& folder, const CompilerJob& job) {
  if (job.model_script.empty() || !fs::exists(folder / "compile.sh")) return;
  const fs::path used = folder / job.ModelScript();
  if (ReadFile(folder / "compile.sh").find(job.ModelScript()) != std::string::npos && fs::exists(used) &&
      ReadFile(used).ends_with(job.model_script))
    return;
  ThrowInvalid(
      "'{}' was not prepared with this --model-script: prepare and compile it again, or leave the flag out",
      folder.string());
}

// The archives were never checked where they were made, so those that came back with the HEF are now.
Findings TakeBack(const fs::path& given, CompilerJob& job) {
  const fs::path hef = fs::is_directory(given) ? given / (job.network + ".hef") : given;
  if (!fs::exists(hef)) {
    ThrowInvalid(
        "'{}' has no {}: run the compile.sh that --prepare-only writes for this model and these samples",
        given.string(), hef.filename().string());
  }
  RequireHefFile(hef);
  RequireSameModelScript(hef.parent_path(), job);
  bool has_archive = false;
  for (const std::string& name : {job.Parsed(), job.Optimized()}) {
    if (!fs::exists(hef.parent_path() / name)) continue;
    CheckHar(hef.parent_path() / name, job);
    has_archive = true;
  }
  Findings findings = {TakeHef(hef, job),
                       has_archive
                           ? Pass("every input is connected in the archives beside it")
                           : Pass("{} is not beside it, so the board must show that every input is connected",
                                  job.Optimized())};
  std::ranges::move(OptimizerWarnings(hef.parent_path() / job.OptimizerLog()), std::back_inserter(findings));
  return findings;
}

fs::path FolderBeside(fs::path engine) {
  return (engine.extension() == ".assay" ? engine.replace_extension() : engine) += ".compiler";
}

class Compilation {
 public:
  Compilation(const BoundModel& model, const BuildOptions& options, fs::path folder, CompilerJob& job)
      : model_(model), options_(options), folder_(std::move(folder)), job_(job) {}

  Finding Prepare() const {
    Tell(Format("writing the model and the calibration set into {}", folder_.string()));
    WriteCompilerJob(job_, folder_);
    const int64_t count = WriteCalibrationSet(model_, job_, options_.samples, folder_);
    WriteFileAtomically(folder_ / job_.ModelScript(), WithCalibrationSize(job_.model_script, count));
    if (count >= kSamplesToFineTune) return Pass("the calibration set has {}", Counted(count, "sample"));
    return Warn(
        "the calibration set has {}, and Hailo's optimiser fine-tunes only with {}: give more for the best "
        "accuracy",
        Counted(count, "sample"), kSamplesToFineTune);
  }

  Findings Run() const {
    const Finding prepared = Prepare();
    const std::vector<std::vector<std::string>> commands = job_.Commands();
    const std::vector<std::string> expected = StreamNames();
    Step(commands[0], job_.Parsed());
    CheckHar(folder_ / job_.Parsed(), job_);
    if (StreamNames() != expected) WriteCalibrationSet(model_, job_, options_.samples, folder_);
    Step(commands[1], job_.Optimized());
    CheckHar(folder_ / job_.Optimized(), job_);
    const std::string hef = fs::path(StreamNames()[0]).parent_path().filename().string() + ".hef";
    Step(commands[2], hef);
    Findings findings = {prepared, Pass("every input is connected after parsing and after optimising"),
                         TakeHef(folder_ / hef, job_)};
    std::ranges::move(OptimizerWarnings(folder_ / "optimize.log"), std::back_inserter(findings));
    return findings;
  }

 private:
  void Tell(const std::string& step) const {
    if (options_.progress) options_.progress(step);
  }

  std::vector<std::string> StreamNames() const {
    std::vector<std::string> names;
    for (const StreamInfo& input : job_.target.inputs) names.push_back(input.stream);
    return names;
  }

  // A result of an earlier run must not pass for this one's.
  void Step(const std::vector<std::string>& command, const std::string& result) const {
    constexpr double kSecondsBetweenNews = 30;
    constexpr size_t kLinesShown = 8;
    const fs::path log = folder_ / (command[1] + ".log");
    fs::remove(folder_ / result);
    std::optional<Process> process;
    try {
      process.emplace(command, ProcessOptions{.log = log, .folder = folder_, .is_written = true});
    } catch (const Error& error) {
      ThrowUnavailable(
          "Hailo's Dataflow Compiler is needed ({}). Activate its environment; or run {} where it is, and "
          "build again with --hef",
          std::string_view(error.what()), (folder_ / "compile.sh").string());
    }
    // The parser asks whether to add NMS, and whether to cut the model elsewhere. Unread answers do no harm.
    constexpr std::string_view kAnswers = "n\nn\nn\nn\nn\nn\nn\nn\n";
    process->Write(std::as_bytes(std::span(kAnswers)));
    Tell(Format("running hailo {}; its log is {}", command[1], log.string()));
    const Stopwatch stopwatch;
    const auto left = [&] { return options_.hailo.timeout - (stopwatch.milliseconds() / 1000); };
    std::optional<int> status;
    while (!(status = process->Wait(std::min(kSecondsBetweenNews, left()))) && left() > 0)
      Tell(Format("hailo {}, {:.0f} s: {}", command[1], stopwatch.milliseconds() / 1000, TailOfLog(log, 1)));
    if (status == 0 && fs::exists(folder_ / result)) return;

    std::string what =
        Format("was stopped after {:g} s, which --compiler-timeout can extend", options_.hailo.timeout);
    if (status)
      what = status == 0 ? Format("did not write {}", result) : Format("failed with status {}", *status);
    ThrowUnavailable("`hailo {}` {}. Its log, {}, ends:\n{}", command[1], what, log.string(),
                     TailOfLog(log, kLinesShown));
  }

  const BoundModel& model_;
  const BuildOptions& options_;
  fs::path folder_;
  CompilerJob& job_;
};

}  // namespace

void RequireHefFile(const fs::path& path) {
  if (fs::is_directory(path)) return;
  if (ExtensionOf(path) == ".har")
    ThrowInvalid("'{}' is the compiler's archive: give --hef its folder", path.string());
  if (const FileKind kind = KindOfFile(path); kind != FileKind::kHef) RefuseFile(path, kind, "a HEF");
}

OfflineProgram HailoDevice::Compile(const BoundModel& model, const Lowering& lowering,
                                    const BuildOptions& options, const fs::path& engine) const {
  const HailoOptions& hailo = options.hailo;
  CompilerJob job = MakeCompilerJob(model, lowering, hailo);
  Findings findings;
  try {
    if (!hailo.prepare_only.empty()) {
      findings = {Compilation(model, options, hailo.prepare_only, job).Prepare()};
    } else if (!hailo.hef.empty()) {
      findings = TakeBack(hailo.hef, job);
    } else {
      findings = Compilation(model, options, FolderBeside(engine), job).Run();
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kFailedCheck) throw;
    return {.compiler = {Fail("{}", error.what())}};
  }
  // HailoRT reads a HEF without a chip. Where it is installed, a bad scale is found before the engine is
  // written.
  std::optional<std::vector<StreamFault>> faults;
  if (options.verify && !job.target.file.empty())
    faults = AuditHef(NpuPart(model.fixed, lowering.device_stages), job.target);
  return {std::move(job.target), findings, faults ? StreamFindings(*faults) : Findings()};
}

}  // namespace assay
