// assay run
#include <algorithm>

#include "assay/engine.h"
#include "assay/video.h"
#include "cli/class_list.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/destinations.h"
#include "cli/json.h"
#include "cli/run.h"
#include "cli/run_table.h"
#include "cli/saved_results.h"
#include "cli/sequences.h"
#include "cli/signals.h"

namespace assay::cli {
namespace {

namespace fs = std::filesystem;

struct Request {
  fs::path engine;
  std::vector<fs::path> inputs;
  fs::path output;
  fs::path actions;
  std::optional<int> top;
  RunOptions options;
  LoadOptions load = {.warn = PrintWarning};
  bool json = false;
  std::vector<std::string> classes;
  int stride = 1;
  bool track = false;
  fs::path mot;
  bool no_tensors = false;
  std::string python;
  SaveFlags save;
  bool no_overlays = false;
};

std::vector<Flag> FlagsOf(Request& request) {
  const auto fraction = [](std::optional<float>& target) {
    return [&target](const std::string& text) { target = static_cast<float>(ParseNumber(text, 0, 1)); };
  };
  std::vector<Flag> flags = {
      {"ENGINE", "", "An engine file, or a TensorRT plan", Into(request.engine)},
      {.names = "INPUT",
       .help = "Pictures and folders; videos, cameras and stream addresses; or one .npz file",
       .take = [&](const std::string& text) { request.inputs.emplace_back(text); },
       .repeats = true},
      {"-o,--output", "PATH",
       "A folder for the results, or a .csv or COCO .json file; for one input, also a .png, .jpg, .txt, "
       ".mp4, .npy or .npz file",
       Into(request.output)},
      {"--top", "N|all", Format("How many classes to give (default: {})", request.options.top),
       [&](const std::string& text) { request.top = ParseTop(text); }},
      {"--confidence", "P",
       "The score that a box, or a pixel of a one-class mask, must exceed (default: the recipe's)",
       fraction(request.options.confidence)},
      {"--iou", "P", "The overlap above which the weaker box of a class is dropped (default: the recipe's)",
       fraction(request.options.iou)},
      {.names = "--classes",
       .value = "LIST",
       .help = "Give only boxes of these classes: names or numbers, such as person,car or 0,2",
       .take = [&](const std::string& text) { request.classes.push_back(text); },
       .repeats = true},
      {"--stride", "N", "Run every Nth frame of a video, or picture of a folder (default: 1)",
       [&](const std::string& text) { request.stride = ParseWhole(text, 1); }},
      {"--track", "", "Number each object, and follow it through a video or a folder of frames",
       Sets(request.track)},
      {"--mot", "PATH",
       "Track, and write MOTChallenge's text format: to a .txt file, or one each in a folder",
       Into(request.mot)},
      {"--save-txt", "", "Also write YOLO text for each picture, into labels/ of the -o folder",
       Sets(request.save.txt)},
      {"--save-conf", "", "End each line of YOLO text with its score", Sets(request.save.conf)},
      {"--save-json", "", "Also write COCO's JSON, as predictions.json in the -o folder",
       Sets(request.save.json)},
      {"--save-csv", "", "Also write a table, as predictions.csv in the -o folder", Sets(request.save.csv)},
      {"--no-overlays", "", "Draw no pictures or videos into the -o folder", Sets(request.no_overlays)},
      {"--no-tensors", "", "Write no raw tensors beside results that are decoded", Sets(request.no_tensors)},
      {"--actions", "FILE.csv", "For a policy: the action that was executed after each frame",
       Into(request.actions)},
      {"--recipe", "FILE|PRESET", "For a TensorRT plan: a TOML file or a preset (default: the plan's header)",
       Into(request.load.recipe)},
      DataSetPythonFlag(request.python),
      ThreadsFlag(request.load.threads),
      JsonFlag(request.json),
  };
  AddTileFlags(request.options.tiling, flags);
  return flags;
}

bool IsFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool IsBelow(const fs::path& path, const fs::path& folder) {
  const fs::path relative = RealPath(path).lexically_relative(RealPath(folder));
  return relative != "." && *relative.begin() != "..";
}

bool TakesTensors(const Request& request, const EngineInfo& engine) {
  const auto is_npz = [](const fs::path& path) { return LowerExtension(path) == ".npz" && !IsFolder(path); };
  if (LowerExtension(request.inputs.front()) == ".npy") {
    Refuse("'{}' is one array with no name: save it with numpy.savez, under the input's name",
           request.inputs.front().string());
  }
  const auto is_pictures = [](const fs::path& path) { return IsFolder(path) || LooksLikePicture(path); };
  if (engine.task && std::ranges::none_of(request.inputs, is_npz)) return false;
  if (!engine.task && std::ranges::any_of(request.inputs, is_pictures)) {
    const bool is_plan = engine.format == 0;
    Refuse("'{}' has no recipe, so it takes only tensors, in an .npz file; to run pictures, {} --recipe",
           request.engine.string(), is_plan ? "give" : "build it with");
  }
  if (request.inputs.size() > 1)
    Refuse("an .npz file must be the only input; put all samples along its first axis");
  return true;
}

bool TakesVideo(const Request& request, const EngineInfo& engine) {
  // ffmpeg knows more formats than we can recognise, and -o may show that one is meant.
  const auto is_video = [&](const fs::path& path) {
    return LooksLikeVideo(path) ||
           (NamesVideoFile(request.output) && !IsFolder(path) && LowerExtension(path) != ".npz");
  };
  if (std::ranges::none_of(request.inputs, is_video)) return false;
  if (const auto other = std::ranges::find_if_not(request.inputs, is_video); other != request.inputs.end())
    Refuse("'{}' is no video, as other inputs are: run it by itself", WithoutPassword(*other));
  if (!engine.task)
    Refuse("'{}' has no recipe, so it takes only tensors: to run video, build it with --recipe",
           request.engine.string());
  if (TraitsOf(*engine.task).has_state)
    Refuse("a policy replays a folder of frames: make one with `ffmpeg -i VIDEO frames/%d.png`");
  return true;
}

void WarnOfIdleFlags(const Request& request, TaskTraits traits, std::string_view kind) {
  const auto warn_if = [&](bool idle, std::string_view flag) {
    if (idle) PrintWarning(Format("{} has no effect on results of the kind '{}'", flag, kind));
  };
  warn_if(request.top && !traits.has_classes, "--top");
  warn_if(request.options.confidence && !traits.has_boxes && !traits.has_mask, "--confidence");
  warn_if(request.options.iou && !traits.has_boxes, "--iou");
  warn_if(!request.classes.empty() && !traits.has_boxes, "--classes");
}

// Returns the tracker's options, with --track, and lowers the engine's threshold to let the weak boxes
// through.
std::optional<TrackerOptions> PrepareTracking(Request& request, const EngineInfo& engine) {
  if (!request.track && request.mot.empty()) return std::nullopt;
  const TrackerOptions options = TrackerOptionsFor(engine, request.options.confidence);
  request.options.confidence = options.weak_confidence;
  if (request.mot.empty() && LowerExtension(request.output) == ".txt" && !IsFolder(request.output))
    std::swap(request.mot, request.output);
  return options;
}

void WarnOfVideosIn(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (!NamesVideoFile(entry.path())) continue;
    PrintWarning(
        Format("a folder's videos, such as '{}', are skipped: name them as inputs", entry.path().string()));
    return;
  }
}

bool IsEarlierResult(const fs::path& picture) {
  const std::string name = picture.filename();
  return (name.ends_with("_overlay.jpg") || name.ends_with("_mask.png")) && IsWrittenByAssay(picture);
}

std::vector<Job> ListJobs(const Request& request) {
  std::vector<Job> jobs;
  int folders = 0;
  for (const fs::path& input : request.inputs) {
    if (!IsFolder(input)) {
      jobs.push_back({.input = input, .name = input.filename()});
      continue;
    }
    std::vector<fs::path> pictures = ListPictures(input);
    // Otherwise each run would take the last one's overlays for new pictures.
    if (!request.output.empty() && IsFolder(request.output) && IsBelow(request.output, input)) {
      std::erase_if(pictures, [&](const fs::path& picture) { return IsBelow(picture, request.output); });
    }
    if (!request.output.empty() && RealPath(request.output) == RealPath(input))
      std::erase_if(pictures, IsEarlierResult);
    WarnOfVideosIn(input);
    if (pictures.empty())
      Refuse("the folder '{}' holds no pictures: name one with JPEG, PNG, WebP, BMP, TIFF, GIF or PPM files",
             input.string());
    ++folders;
    for (const fs::path& picture : pictures)
      jobs.push_back({.input = picture, .name = picture.lexically_relative(input), .group = folders});
  }
  return jobs;
}

void WarnOfRawPixels(const EngineInfo& engine, const NamedTensors& inputs) {
  for (const TensorInfo& input : engine.inputs) {
    const auto given = inputs.find(input.name);
    const bool is_float = NameOf(input.type).starts_with("float");
    if (given == inputs.end() || given->second.type() != DataType::kUint8 || !is_float) continue;
    PrintWarning(
        Format("'{}' is uint8, and becomes {} unscaled: if it holds pixels, prepare them as in training",
               input.name, NameOf(input.type)));
  }
}

Outcome RunTensors(const Engine& engine, const Job& job) {
  Outcome outcome;
  const Stopwatch stopwatch;
  const NamedTensors inputs = ReadNpz(job.input);
  outcome.load_ms = stopwatch.Milliseconds();
  WarnOfRawPixels(engine.info(), inputs);
  outcome.result.tensors = engine.Run(inputs);
  outcome.run_ms = stopwatch.Milliseconds() - outcome.load_ms;
  if (!job.destination.tensors.empty()) WriteNpz(job.destination.tensors, outcome.result.tensors);
  return outcome;
}

// The embeddings of all pictures, if they are to go to a file.
struct EmbeddingRows {
  fs::path file;
  std::vector<std::string> names;
  std::vector<float> values;

  void Add(const Job& job, const Result& result) {
    if (file.empty()) return;
    names.push_back(Escaped(job.input.string(), "%"));
    values.insert(values.end(), result.embedding.begin(), result.embedding.end());
  }
};

void PrintSummary(const Request& request, int64_t done, int64_t failed, double milliseconds) {
  std::string summary = Format("{} in {:.2f} s", Counted(done, "input"), milliseconds / 1000);
  if (failed > 0) summary += Format("; {} failed", failed);
  if (!request.output.empty()) summary += Format("; results are in {}", request.output.string());
  if (!request.mot.empty()) summary += Format("; tracks are in {}", request.mot.string());
  if (request.output.empty() && request.mot.empty() && !request.json)
    summary += "; -o writes the results to files";
  PrintProgress(summary);
}

}  // namespace

ExitStatus RunCommand(Words words) {
  Request request;
  if (!ParseFlags({"assay run", "Runs pictures, folders of pictures, video, or tensors.",
                   "yolo.assay photos/ -o results/"},
                  FlagsOf(request), words))
    return kFine;
  request.options.top = request.top.value_or(request.options.top);

  const Engine engine(request.engine, request.load);
  const std::optional<TrackerOptions> tracker = PrepareTracking(request, engine.info());
  const EpisodeRequest episode = {request.inputs, request.actions, request.output, request.json,
                                  request.python};
  const bool is_video = TakesVideo(request, engine.info());
  const std::optional<Task>& task = engine.info().task;
  if (task && TraitsOf(*task).has_state && IsEpisode(engine, episode)) {
    WarnOfIdleFlags(request, TraitsOf(*task), NameOf(*task));
    if (request.stride > 1) Refuse("a policy needs every frame of its episode: leave out --stride");
    if (request.save.any()) Refuse("a policy has no boxes or classes to save: -o writes its actions");
    const UnwindOnSignal unwinding;
    return RunEpisode(engine, episode);
  }
  if (!request.actions.empty())
    Refuse("--actions is for a policy, and '{}' is none: leave it out", request.engine.string());
  const bool tensors = !is_video && TakesTensors(request, engine.info());
  TaskTraits traits = tensors ? TaskTraits{.has_tensors = true} : TraitsOf(engine.info());
  if (request.no_tensors && traits.has_tensors && !traits.draws())
    Refuse("these results are not decoded, so --no-tensors would leave nothing: leave it out");
  if (request.no_tensors || tracker) traits.has_tensors = false;
  if (request.options.tiling) {
    if (!traits.has_boxes && !traits.has_mask)
      Refuse("--tile joins boxes or masks, and these results have neither: leave it out");
    traits.has_tensors = false;
  }
  WarnOfIdleFlags(request, traits, tensors ? "tensor" : NameOf(task.value()));
  if (tensors && (tracker || request.stride > 1))
    Refuse("{} is for videos and pictures, not for an .npz file: leave it out",
           tracker ? "tracking" : "--stride");
  if (traits.has_boxes) request.options.classes = ParseClasses(request.classes, engine.info().labels);
  if (tensors && request.save.any())
    Refuse("an .npz file gives raw tensors, with no boxes or classes to save: run pictures");
  // Raw tensors have their own advice for a -o that does not suit them.
  const bool is_decoded = traits.draws() || traits.has_embedding;
  SavedResults saved(request.save, is_decoded || request.save.any() ? request.output : "", engine.info());
  const fs::path output = saved.takes_output() ? "" : request.output;
  if (request.no_overlays && NamesFile(output))
    Refuse("--no-overlays is for a folder, and -o names a file: leave it out");
  if (is_video) {
    return RunVideos(engine, {request.inputs, output, request.engine, request.options, request.json,
                              request.stride, tracker, request.mot, traits, &saved, request.no_overlays});
  }

  std::vector<Job> jobs = ListJobs(request);
  EmbeddingRows embeddings = {traits.has_embedding ? ChooseEmbeddingsFile(request.output) : fs::path()};
  if (!output.empty() && embeddings.file.empty()) {
    ChooseDestinations(jobs, traits, output, request.engine);
  } else if (request.json) {
    ChooseTemporaryDestinations(jobs, traits);
  }
  // Only now, so that no result takes the name of a picture that is skipped.
  jobs = SplitIntoSequences(std::move(jobs), request.stride);
  std::optional<Tracking> tracking;
  if (tracker) tracking = {*tracker, ChooseTrackFiles(SequenceNames(jobs), request.mot)};
  for (Job& job : jobs) {
    if (request.no_overlays) job.destination.overlay.clear();
  }
  saved.Plan(jobs, /*are_videos=*/false);

  const UnwindOnSignal unwinding;
  RunTable table(jobs, engine.info().labels);
  int64_t failed = 0;
  const auto report = [&](const Job& job, const Outcome& outcome) {
    if (outcome.error) {
      PrintError(*outcome.error);
      ++failed;
    }
    if (!outcome.error) embeddings.Add(job, outcome.result);
    if (!outcome.error) saved.Add(job.input, std::nullopt, outcome.result);
    if (request.json) {
      PrintJson(job, outcome);
    } else if (!outcome.error) {
      table.Print(job, outcome);
    }
  };
  const Stopwatch stopwatch;
  if (tensors) {
    report(jobs.front(), RunTensors(engine, jobs.front()));
  } else {
    RunPictures(engine, request.options, jobs, tracking, report);
  }
  saved.Finish();
  if (!embeddings.names.empty()) WriteEmbeddings(embeddings.file, embeddings.names, embeddings.values);
  if (failed < std::ssize(jobs))
    PrintSummary(request, std::ssize(jobs) - failed, failed, stopwatch.Milliseconds());
  return failed == 0 ? kFine : kBadInput;
}

}  // namespace assay::cli
