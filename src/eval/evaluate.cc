#include <algorithm>

#include "assay/eval.h"
#include "base/error.h"
#include "base/files.h"
#include "eval/episodes.h"
#include "recipe/recipe.h"
#include "tasks/scoring.h"

namespace assay {

EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set) {
  return Evaluate(engine, data_set, {});
}

EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set, const EvalOptions& options) {
  const EngineInfo& info = engine.info();
  const Recipe recipe = info.task ? ParseRecipe(info.recipe, "its recipe") : Recipe();
  if (HasState(&recipe)) return EvaluateEpisodes(engine, data_set);
  const TaskScorer* scorer = ScorerOf(&recipe);
  if (scorer == nullptr)
    ThrowInvalid(
        "the engine has no recipe that decodes its outputs, so there is nothing to score: build it with "
        "--recipe");
  if (!std::filesystem::exists(data_set)) RefuseMissing(data_set);
  const DataSet set = scorer->ReadDataSet(data_set, ClassesOf(recipe, info.outputs));
  if (set.items.empty())
    ThrowInvalid("'{}' holds no labels for the task {}: give {}", data_set.string(), NameOf(recipe.task),
                 scorer->traits().data_formats);

  const std::unique_ptr<Metric> metric = scorer->NewMetric(recipe);
  RunOptions run = scorer->traits().options;
  run.tiling = options.tiling;
  if (options.confidence) run.confidence = options.confidence;
  for (size_t first = 0; first < set.items.size(); first += info.batch.opt) {
    const auto batch =
        std::span(set.items).subspan(first, std::min<size_t>(info.batch.opt, set.items.size() - first));
    std::vector<Picture> pictures;
    for (const Labelled& item : batch) pictures.push_back(ReadPicture(item.picture));
    const std::vector<Result> results =
        engine.Run(std::vector<PictureView>(pictures.begin(), pictures.end()), run);
    for (size_t i = 0; i < batch.size(); ++i) metric->Add(batch[i], results[i]);
  }
  EvalReport report = metric->Report(set.class_names.empty() ? recipe.labels : set.class_names, run);
  report.settings = set.layout + report.settings + (options.tiling ? ", in each tile" : "");
  report.warnings.insert(report.warnings.begin(), set.warnings.begin(), set.warnings.end());
  if (const auto own = std::ranges::count_if(set.items, IsWrittenByAssay, &Labelled::mask); own > 0) {
    report.warnings.push_back(Format(
        "{} of the labels are masks that Assay wrote, so the score shows only agreement with that run", own));
  }
  return report;
}

}  // namespace assay
