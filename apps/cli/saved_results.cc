#include "cli/saved_results.h"

#include <fstream>
#include <iterator>

#include "assay/video.h"
#include "cli/destinations.h"

namespace assay::cli {

namespace fs = std::filesystem;

SavedResults::SavedResults(const SaveFlags& flags, const fs::path& output, const EngineInfo& engine)
    : labels_(engine.labels), with_scores_(flags.conf) {
  std::error_code ignored;
  const std::optional<ResultFormat> format =
      fs::is_directory(output, ignored) ? std::nullopt : ResultFormatOf(output);
  takes_output_ = format.has_value();
  if (format == ResultFormat::kYolo) text_ = output;
  if (format == ResultFormat::kCoco) coco_ = output;
  if (format == ResultFormat::kCsv) csv_ = output;
  if ((flags.txt && text_.empty()) || (flags.json && coco_.empty()) || (flags.csv && csv_.empty())) {
    if (output.empty() || NamesFile(output))
      Refuse("--save-txt, --save-json and --save-csv write into a folder: give -o FOLDER");
    if (flags.txt) labels_folder_ = output / "labels";
    if (flags.json) coco_ = output / "predictions.json";
    if (flags.csv) csv_ = output / "predictions.csv";
  }
  if (flags.conf && text_.empty() && labels_folder_.empty())
    Refuse("--save-conf adds scores to YOLO text: give --save-txt too");
  if (empty()) return;
  const Task task = engine.task.value_or(Task{});
  RequireFormat(task, coco_.empty() ? ResultFormat::kCsv : ResultFormat::kCoco);
  has_boxes_ = TraitsOf(task).has_boxes;
  for (const fs::path& file : {text_, coco_, csv_}) {
    if (!file.empty()) writer_.Check(file);
  }
}

void SavedResults::Plan(std::span<const Job> jobs, bool are_videos) {
  if (!text_.empty() && (are_videos || jobs.size() != 1))
    Refuse("-o '{}' holds the YOLO text of one picture: give a folder, and --save-txt", text_.string());
  if (labels_folder_.empty()) return;
  // A label file is found by its picture's name, so it cannot gain a number as other results do.
  std::map<std::string, fs::path> owners;
  for (const Job& job : jobs) {
    const std::string stem = labels_folder_ / fs::path(job.name).replace_extension();
    const fs::path& owner = owners.emplace(stem, job.input).first->second;
    if (owner != job.input) {
      Refuse("'{}' and '{}' would share the labels '{}.txt': rename one, or run them into separate folders",
             WithoutPassword(owner), WithoutPassword(job.input), stem);
    }
    stems_[job.input] = stem;
    if (!are_videos) writer_.Check(stem + ".txt");
  }
  if (has_boxes_ && !labels_.empty() && !owners.contains(labels_folder_ / "classes")) WriteClassNames();
}

// A list that is there already may stay, if the numbers mean the same in it.
void SavedResults::WriteClassNames() {
  const fs::path path = labels_folder_ / "classes.txt";
  std::string text;
  for (const std::string& label : labels_) text += label + '\n';
  std::ifstream file(path);
  std::string present(std::istreambuf_iterator<char>(file), {});
  std::erase(present, '\r');
  if (present != text && present + '\n' != text) writer_.Write(path, text);
}

void SavedResults::Add(const fs::path& input, std::optional<int64_t> frame, const Result& result) {
  if (!text_.empty()) writer_.Write(text_, FormatYolo(result, with_scores_));
  if (!labels_folder_.empty()) {
    // Ultralytics counts a video's frames from 1.
    writer_.Write(stems_.at(input) + (frame ? Format("_{}.txt", *frame + 1) : ".txt"),
                  FormatYolo(result, with_scores_));
  }
  if (coco_.empty() && csv_.empty()) return;
  Result kept = {
      .task = result.task, .classes = result.classes, .boxes = result.boxes, .transform = result.transform};
  for (Box& box : kept.boxes) box.trail = std::vector<Point>();
  results_.push_back({WithoutPassword(input), frame, std::move(kept)});
}

void SavedResults::Finish() {
  if (results_.empty()) return;
  if (!coco_.empty()) writer_.Write(coco_, FormatCoco(results_, labels_, fs::absolute(coco_).parent_path()));
  if (!csv_.empty()) writer_.Write(csv_, FormatCsv(results_, fs::absolute(csv_).parent_path()));
}

}  // namespace assay::cli
