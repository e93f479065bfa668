#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "tasks/class_tally.h"
#include "tasks/embed/embed.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// Several sums at once, so that the loop is vectorised.
float DotProduct(std::span<const float> a, std::span<const float> b) {
  std::array<float, 16> sums{};
  size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < a.size(); ++i) sums[0] += a[i] * b[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

// Whether each picture's nearest other one, by cosine, is of its own class.
class NearestNeighbour final : public Metric {
  struct Entry {
    std::string picture;
    int index = 0;
    std::vector<float> unit;
  };

  double Score(const Labelled& truth, const Result& result) override {
    entries_.push_back({truth.picture, truth.index, UnitVector(result.embedding)});
    return 0;
  }

  Illustration Illustrate(const Labelled& truth, const Result& result, const Picture& picture,
                          std::span<const std::string> labels) const override {
    const std::vector<float> unit = UnitVector(result.embedding);
    const Entry& nearest = *std::ranges::max_element(entries_, {}, [&](const Entry& entry) {
      return entry.picture == truth.picture ? -2 : DotProduct(unit, entry.unit);
    });
    return {picture, ReadPicture(nearest.picture),
            Format("labelled '{}', and its nearest other picture is of '{}'", LabelOf(labels, truth.index),
                   LabelOf(labels, nearest.index))};
  }

  void Finish(EvalReport& report, std::map<int, double>& by_class) const override {
    if (entries_.size() < 2)
      ThrowInvalid("there is only one picture, so it has no nearest other one: give more");
    // Each picture's greatest cosine with one of another class, and with one of its own.
    std::vector<std::array<float, 2>> nearest(entries_.size(), {-2, -2});
    std::vector<int> rivals(entries_.size());  // That other class.
    for (size_t i = 0; i < entries_.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        const float cosine = DotProduct(entries_[i].unit, entries_[j].unit);
        const size_t kind = entries_[i].index == entries_[j].index ? 1 : 0;
        for (const size_t one : {i, j}) {
          if (kind == 0 && cosine > nearest[one][0]) rivals[one] = entries_[i + j - one].index;
          nearest[one][kind] = std::max(nearest[one][kind], cosine);
        }
      }
    }
    Mean all;
    std::map<int, Mean> classes;
    ClassTally tally;
    for (size_t i = 0; i < entries_.size(); ++i) {
      const auto [other, own] = nearest[i];
      const Entry& entry = entries_[i];
      for (Mean* mean : {&all, &classes[entry.index]}) mean->Add(own > other ? 1 : 0);
      tally.AddChoice(entry.index, own > other ? entry.index : rivals[i], std::max(own, other));
      report.sample_scores[i] = {entry.picture, std::clamp((1 + own - other) / 2, 0.0F, 1.0F), own > other};
    }
    for (const auto& [index, mean] : classes) by_class[index] = mean.value();
    report.metrics["top1"] = all.value();
    ExplainClasses(tally, by_class, CountedResults::kAll, report);
    report.class_metric = "top1";
    report.class_unit = "pictures";
    report.class_settings =
        "by the class of each picture's nearest other one, with their cosine as the confidence";
    report.confusion_settings = "by the class of each picture's nearest other one";
    report.settings = "; whether each picture's nearest other one, by cosine, is of its class";
    if (const int64_t alone =
            std::ranges::count_if(classes, [](const auto& one) { return one.second.weight == 1; });
        alone > 0)
      report.warnings.push_back(
          Format("a picture that is alone in its class cannot be right, and that holds for {}",
                 Counted(alone, "picture")));
    if (classes.size() == 1)
      report.warnings.emplace_back("all pictures are of one class, so any model scores 1");
  }

  std::vector<Entry> entries_;
};

class EmbedScorer final : public TaskScorer {
  ScoringTraits traits() const override {
    return {.results = "embeddings",
            .data_formats = "a folder for each class or identity, or images/ with a labels.txt"};
  }

  // The distance between the two, as a share of the right one's length.
  Distance Compare(const Recipe& bound, const NamedTensors& expected,
                   const NamedTensors& actual) const override {
    const std::vector<float> right = DecodeAtInputSize(bound, expected).embedding;
    std::vector<float> error = DecodeAtInputSize(bound, actual).embedding;
    std::ranges::transform(error, right, error.begin(), std::minus());
    const double share = std::sqrt(DotProduct(error, error) / std::max(DotProduct(right, right), 1e-30F));
    return {share, Format("an embedding is off by {:.2g} of its length", share)};
  }

  // One less the cosine.
  void AddDrop(const Recipe& /*bound*/, const NamedTensors& expected, const NamedTensors& actual,
               Mean& drop) const override {
    std::vector<float> error = UnitVector(actual.begin()->second.values<float>());
    std::ranges::transform(error, UnitVector(expected.begin()->second.values<float>()), error.begin(),
                           std::minus());
    drop.Add(std::min(1.0, DotProduct(error, error) / 2.0));
  }

  int CountClasses(const Recipe& /*bound*/, const Shape& /*output*/) const override { return 0; }
  DataSet ReadDataSet(const std::filesystem::path& path, const Classes& /*classes*/) const override {
    return ReadIdentityLabels(path);
  }
  std::unique_ptr<Metric> NewMetric(const Recipe& /*bound*/) const override {
    return std::make_unique<NearestNeighbour>();
  }
};

}  // namespace

std::shared_ptr<const TaskScorer> NewEmbedScorer() { return std::make_shared<EmbedScorer>(); }

}  // namespace assay
