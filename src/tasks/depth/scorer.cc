#include <algorithm>
#include <cmath>

#include "base/difference.h"
#include "base/error.h"
#include "tasks/depth/depth.h"

namespace assay {
namespace {

// The pixels that both maps have a value for.
struct DepthPairs {
  std::vector<double> truth;
  std::vector<double> found;
};

// Scales and shifts `found` to fit `truth` best, by least squares. Returns the scale.
double AlignDepths(DepthPairs& pairs) {
  Mean truth;
  Mean found;
  for (const double value : pairs.truth) truth.Add(value);
  for (const double value : pairs.found) found.Add(value);
  double covariance = 0;
  double variance = 0;
  for (size_t i = 0; i < pairs.truth.size(); ++i) {
    covariance += (pairs.truth[i] - truth.value()) * (pairs.found[i] - found.value());
    variance += std::pow(pairs.found[i] - found.value(), 2);
  }
  const double scale = variance > 0 ? covariance / variance : 0;
  for (double& value : pairs.found) value = truth.value() + (scale * (value - found.value()));
  return scale;
}

// Aligns in disparity, as MiDaS does. Nothing is put beyond the farthest label, where a disparity near 0
// would.
double AlignDisparities(DepthPairs& pairs) {
  for (double& value : pairs.truth) value = 1 / value;
  const double scale = AlignDepths(pairs);
  const double least = std::ranges::min(pairs.truth);
  for (double& value : pairs.found) value = 1 / std::max(value, least);
  for (double& value : pairs.truth) value = 1 / value;
  return scale;
}

class DepthErrors final : public Metric {
 public:
  explicit DepthErrors(DepthKind kind) : kind_(kind) {}

 private:
  static DepthPairs PairsOf(const Labelled& truth, const DepthMap& found) {
    const Tensor map = ReadDepthMap(truth);
    if (map.shape() != Shape{found.height, found.width}) {
      ThrowInvalid("'{}' is {}x{}, but its picture is {}x{}: save the depth map at the picture's size",
                   truth.mask.string(), map.shape()[0], map.shape()[1], found.height, found.width);
    }
    DepthPairs pairs;
    for (size_t i = 0; const float right : map.values<float>()) {
      const float value = found.values[i++];
      if (!std::isfinite(right) || right <= 0 || !std::isfinite(value)) continue;
      pairs.truth.push_back(right);
      pairs.found.push_back(value);
    }
    if (pairs.truth.empty())
      ThrowInvalid("'{}' has no depth above 0: correct it, or move its picture away", truth.mask.string());
    return pairs;
  }

  double Score(const Labelled& truth, const Result& result) override {
    constexpr double kDelta = 1.25;
    DepthPairs pairs = PairsOf(truth, result.depth);
    if (kind_ != DepthKind::kMetric &&
        (kind_ == DepthKind::kInverse ? AlignDisparities(pairs) : AlignDepths(pairs)) < 0)
      ++reversed_;
    Mean error;
    Mean within;
    Mean ratio;
    for (size_t i = 0; i < pairs.truth.size(); ++i) {
      const double share = pairs.found[i] / pairs.truth[i];
      error.Add(std::abs(share - 1));
      within.Add(share < kDelta && share * kDelta > 1 ? 1 : 0);
      ratio.Add(share);
    }
    metrics_["abs_rel"].Add(error.value());
    metrics_["delta1"].Add(within.value());
    ratio_.Add(ratio.value());
    return within.value();
  }

  Illustration Illustrate(const Labelled& truth, const Result& result, const Picture& picture,
                          std::span<const std::string> /*labels*/) const override {
    const Tensor map = ReadDepthMap(truth);
    Result right = {.task = result.task, .depth = {result.depth.width, result.depth.height}};
    for (const float value : map.values<float>()) right.depth.values.push_back(value > 0 ? value : NAN);
    return {DrawResult(picture, right), DrawResult(picture, result), "red is near, and blue is far"};
  }

  void Finish(EvalReport& report, std::map<int, double>& /*by_class*/) const override {
    report.settings = "; over the pixels whose depth is above 0, and then over pictures";
    if (kind_ != DepthKind::kMetric)
      report.settings += Format(", after fitting a scale and a shift to each picture's {}",
                                std::string_view(kind_ == DepthKind::kInverse ? "inverse depth" : "depth"));
    if (2 * reversed_ > report.samples)
      report.warnings.push_back(Format(
          R"(in most pictures the engine has near and far the other way round: try depth = "{}" in its recipe)",
          WordFor(kind_ == DepthKind::kInverse ? DepthKind::kRelative : DepthKind::kInverse)));
    if (kind_ == DepthKind::kMetric && (ratio_.value() > 3 || ratio_.value() < 1.0 / 3))
      report.warnings.push_back(Format(
          R"(the engine's depths are {:.3g} times the labels': check that both have one unit, or set depth = "relative" in its recipe)",
          ratio_.value()));
  }

  DepthKind kind_;
  int reversed_ = 0;
  Mean ratio_;
};

class DepthScorer final : public TaskScorer {
  ScoringTraits traits() const override {
    return {.results = "depth maps",
            .sample_score = "delta1",
            .data_formats =
                "a NAME_depth.npy or a 16-bit NAME_depth.png for each picture, or files of the same names in "
                "depth/"};
  }

  // The largest difference, as a share of the greatest value.
  Distance Compare(const Recipe& bound, const NamedTensors& expected,
                   const NamedTensors& actual) const override {
    for (const NamedTensors* outputs : {&expected, &actual}) DecodeAtInputSize(bound, *outputs);
    const Tensor& right = expected.begin()->second;
    const double difference = LargestDifference(right, actual.begin()->second);
    return {difference / std::max(PeakOf(right), 1e-12),
            Format("a depth is off by {:.3g}, where the greatest is {:.3g}", difference, PeakOf(right))};
  }

  // A pixel is lost, as it is for delta1, once it is off by a quarter. A value near 0, such as the sky's
  // disparity, is judged against a tenth of the map's peak.
  void AddDrop(const Recipe& /*bound*/, const NamedTensors& expected, const NamedTensors& actual,
               Mean& drop) const override {
    const Tensor& right = expected.begin()->second;
    const double least = std::max(PeakOf(right) / 10, 1e-12);
    const std::span<const float> found = actual.begin()->second.values<float>();
    Mean lost;
    for (size_t i = 0; const double value : right.values<float>())
      lost.Add(std::min(1.0, std::pow(4 * (found[i++] - value) / std::max(std::abs(value), least), 2)));
    drop.Add(lost.value());
  }

  int CountClasses(const Recipe& /*bound*/, const Shape& /*output*/) const override { return 0; }
  DataSet ReadDataSet(const std::filesystem::path& path, const Classes& /*classes*/) const override {
    return ReadDepthLabels(path);
  }
  std::unique_ptr<Metric> NewMetric(const Recipe& bound) const override {
    return std::make_unique<DepthErrors>(DepthOf(bound).kind);
  }
};

}  // namespace

std::shared_ptr<const TaskScorer> NewDepthScorer() { return std::make_shared<DepthScorer>(); }

}  // namespace assay
