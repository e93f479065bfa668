#include "assay/eval.h"
#include "base/error.h"
#include "tasks/metric.h"
#include "tasks/recipe.h"

namespace assay {
namespace {

std::string_view LayoutsFor(Task task) {
  if (task == Task::kClassify)
    return "a folder for each class, named by its label or number, or images/ with a labels.txt";
  return task == Task::kDetect ? "YOLO text files in labels/ or beside the pictures, or COCO's JSON"
                               : "a NAME_mask file for each picture";
}

std::string SettingsOf(const EngineInfo& info) {
  if (info.task == Task::kClassify) return "";
  if (info.task == Task::kSegment)
    return "; at each picture's own size, the mean over pictures of that over foreground classes";
  const Recipe recipe = ParseRecipe(info.recipe, "its recipe");
  return Format("; COCO mAP, with confidence {}, best class only, suppression at IoU {}, at most {} boxes",
                kEvalConfidence, recipe.iou, recipe.max_boxes);
}

}  // namespace

EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set) {
  const EngineInfo& info = engine.info();
  const Task task = info.task.value_or(Task::kTensor);
  if (task == Task::kTensor || task == Task::kPolicy)
    ThrowInvalid(
        "the engine has no recipe that classifies, detects or segments, so there is nothing to score: build "
        "it with --recipe");
  const Classes classes = ClassesOf(info);
  const DataSet set = ReadDataSet(data_set, task, classes);
  if (set.items.empty())
    ThrowInvalid("'{}' holds no labels for the task {}: give {}", data_set.string(), NameOf(task),
                 LayoutsFor(task));

  Scorer scorer(task, classes);
  for (size_t first = 0; first < set.items.size(); first += info.batch.opt) {
    const auto batch =
        std::span(set.items).subspan(first, std::min<size_t>(info.batch.opt, set.items.size() - first));
    std::vector<Picture> pictures;
    for (const Labelled& item : batch) pictures.push_back(ReadPicture(item.picture));
    const std::vector<Result> results =
        engine.Run(std::vector<PictureView>(pictures.begin(), pictures.end()), scorer.options());
    for (size_t i = 0; i < batch.size(); ++i) scorer.Add(batch[i], results[i]);
  }
  EvalReport report = scorer.Report();
  report.settings = set.layout + SettingsOf(info);
  if (const auto own = std::ranges::count_if(set.items, IsWrittenByAssay, &Labelled::mask); own > 0) {
    report.warnings.push_back(Format(
        "{} of the labels are masks that Assay wrote, so the score shows only agreement with that run", own));
  }
  return report;
}

}  // namespace assay
