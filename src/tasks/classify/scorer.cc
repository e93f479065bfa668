#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "tasks/class_tally.h"
#include "tasks/classify/classify.h"
#include "tasks/scores.h"

namespace assay {
namespace {

std::vector<ClassScore> ClassesByIndex(const Recipe& bound, const NamedTensors& outputs) {
  std::vector<ClassScore> classes = DecodeAtInputSize(bound, outputs, {.top = kAllClasses}).classes;
  std::ranges::sort(classes, {}, &ClassScore::index);
  return classes;
}

class TopAccuracy final : public Metric {
  double Score(const Labelled& truth, const Result& result) override {
    const auto right = std::ranges::find(result.classes, truth.index, &ClassScore::index);
    if (right == result.classes.end())
      ThrowInvalid("'{}' has the class {}, which the engine lacks: check the labels", truth.picture.string(),
                   truth.index);
    const auto rank = right - result.classes.begin();
    metrics_["top1"].Add(rank == 0 ? 1 : 0);
    metrics_["top5"].Add(rank < 5 ? 1 : 0);
    by_class_[truth.index].Add(rank == 0 ? 1 : 0);
    ++offsets_[result.classes[0].index - truth.index];
    tally_.AddChoice(truth.index, result.classes[0].index, result.classes[0].score);
    return right->score;
  }

  bool IsPerfect(const Labelled& truth, const Result& result, double /*score*/) const override {
    return result.classes[0].index == truth.index;
  }

  void Finish(EvalReport& report, std::map<int, double>& by_class) const override {
    ExplainClasses(tally_, by_class, CountedResults::kAll, report);
    report.class_metric = "top1";
    report.class_unit = "pictures";
    report.class_settings = report.confusion_settings = "by each picture's best class";
  }

  Illustration Illustrate(const Labelled& truth, const Result& result, const Picture& picture,
                          std::span<const std::string> labels) const override {
    const std::string label = LabelOf(labels, truth.index);
    return {DrawResult(picture, {.task = result.task, .classes = {{truth.index, label, 1}}}),
            DrawResult(picture, result),
            Format("labelled '{}', and taken for '{}'", label, result.classes[0].label)};
  }

  ClassTally tally_;
};

class ClassifyScorer final : public TaskScorer {
  ScoringTraits traits() const override {
    return {.results = "classes",
            .sample_score = "the right class's probability",
            .data_formats =
                "a folder for each class, named by its label or number, or images/ with a labels.txt"};
  }

  // The largest difference of a probability.
  Distance Compare(const Recipe& bound, const NamedTensors& expected,
                   const NamedTensors& actual) const override {
    const std::vector<ClassScore> found = ClassesByIndex(bound, actual);
    Distance worst;
    for (const auto& [index, label, right] : ClassesByIndex(bound, expected)) {
      const float score = found.at(index).score;
      if (std::abs(score - right) > worst.value)
        worst = {std::abs(score - right),
                 Format("the score of '{}' is {:.4g}, not {:.4g}", label, score, right)};
    }
    return worst;
  }

  // Twice the squared Hellinger distance. For small changes that is the KL divergence.
  void AddDrop(const Recipe& bound, const NamedTensors& expected, const NamedTensors& actual,
               Mean& drop) const override {
    const std::vector<ClassScore> found = ClassesByIndex(bound, actual);
    const auto root = [](const ClassScore& one) { return std::sqrt(std::max<double>(one.score, 0)); };
    double total = 0;
    double distance = 0;
    for (const ClassScore& right : ClassesByIndex(bound, expected)) {
      total += right.score;
      distance += std::pow(root(right) - root(found.at(right.index)), 2);
    }
    drop.Add(std::min(1.0, 2 * distance / std::max(total, 1.0)));
  }

  int CountClasses(const Recipe& /*bound*/, const Shape& output) const override {
    return std::max(2, static_cast<int>(ElementCount({output.begin() + 1, output.end()})));
  }

  DataSet ReadDataSet(const std::filesystem::path& path, const Classes& classes) const override {
    return ReadClassLabels(path, classes);
  }
  std::unique_ptr<Metric> NewMetric(const Recipe& /*bound*/) const override {
    return std::make_unique<TopAccuracy>();
  }
};

}  // namespace

std::shared_ptr<const TaskScorer> NewClassifyScorer() { return std::make_shared<ClassifyScorer>(); }

}  // namespace assay
