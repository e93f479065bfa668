#include <algorithm>

#include "assay/eval.h"
#include "base/error.h"
#include "base/files.h"
#include "eval/episodes.h"
#include "eval/scored_data.h"
#include "recipe/recipe.h"
#include "tasks/scoring.h"

namespace assay {

EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set) {
  return Evaluate(engine, data_set, {});
}

EvalReport Evaluate(const Engine& engine, const std::filesystem::path& data_set, const EvalOptions& options) {
  return ScoredData(engine, data_set, options).report();
}

ScoredData::ScoredData(const Engine& engine, const std::filesystem::path& data_set,
                       const EvalOptions& options)
    : engine_(engine) {
  const EngineInfo& info = engine.info();
  const Recipe recipe = info.task ? ParseRecipe(info.recipe, "its recipe") : Recipe();
  if (HasState(&recipe)) {
    report_ = EvaluateEpisodes(engine, data_set, options);
    return;
  }
  const TaskScorer* scorer = ScorerOf(&recipe);
  if (scorer == nullptr)
    ThrowInvalid(
        "the engine has no recipe that decodes its outputs, so there is nothing to score: build it with "
        "--recipe");
  if (!std::filesystem::exists(data_set)) RefuseMissing(data_set);
  set_ = scorer->ReadDataSet(data_set, ClassesOf(recipe, info.outputs));
  if (set_.items.empty())
    ThrowInvalid(
        "'{}' holds no labels for the task {}: give {}. Labels count only with their pictures, "
        "as when images/ lies beside labels/",
        data_set.string(), NameOf(recipe.task), scorer->traits().data_formats);

  metric_ = scorer->NewMetric(recipe);
  sample_metric_ = scorer->traits().sample_score;
  if (sample_metric_.empty())
    sample_metric_ = "a picture's margin among the others, which is wrong up to 0.5";
  labels_ = set_.class_names.empty() ? recipe.labels : set_.class_names;
  run_ = scorer->traits().options;
  run_.tiling = options.tiling;
  if (options.confidence) run_.confidence = options.confidence;
  ScorePictures(options);
  report_ = metric_->Report(labels_, run_);
  report_.settings = set_.layout + report_.settings + (options.tiling ? ", in each tile" : "");
  report_.warnings.insert(report_.warnings.begin(), set_.warnings.begin(), set_.warnings.end());
  if (const auto own = std::ranges::count_if(set_.items, IsWrittenByAssay, &Labelled::mask); own > 0) {
    report_.warnings.push_back(Format(
        "{} of the labels are masks that Assay wrote, so the score shows only agreement with that run", own));
  }
}

void ScoredData::ScorePictures(const EvalOptions& options) {
  const int64_t total = std::ssize(set_.items);
  const int64_t most = engine_.info().batch.opt;
  for (int64_t first = 0; first < total; first += most) {
    if (options.advance) options.advance(first, total);
    const auto batch = std::span(set_.items).subspan(first, std::min(most, total - first));
    std::vector<Picture> pictures;
    for (const Labelled& item : batch) pictures.push_back(ReadPicture(item.picture));
    const std::vector<Result> results =
        engine_.Run(std::vector<PictureView>(pictures.begin(), pictures.end()), run_);
    for (size_t i = 0; i < batch.size(); ++i) metric_->Add(batch[i], results[i]);
  }
  if (options.advance) options.advance(total, total);
}

std::optional<Illustration> ScoredData::Illustrate(const std::string& sample) const {
  const auto item = std::ranges::find(set_.items, std::filesystem::path(sample), &Labelled::picture);
  if (item == set_.items.end()) return std::nullopt;
  const Picture picture = ReadPicture(item->picture);
  return metric_->Illustrate(*item, engine_.Run(picture, run_), picture, labels_);
}

}  // namespace assay
