#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/cpu/step_trial.h"

namespace assay {
namespace {

TEST(GatherStep, TakesElementsOrRowsByOneOrTwoIndices) {
  ForEachSeed(40, [](Random& random) {
    const Shape shape = {random.Pick({1, 5, 300}), random.Pick({1, 3, 37})};
    StepTrial trial(random);
    const View data = trial.Input(random.Floats({4, 6, shape[1]}), random.Permutation(3));
    const auto& [lengths, strides, offset] = data.layout;
    GatherOp gather;
    std::vector<View> inputs = {data.With({shape, {0, strides[2]}, offset})};
    std::vector<int64_t> places(ElementCount(shape));
    for (int axis = random.Between(0, 1); axis < 2; ++axis) {
      Tensor indices(DataType::kFloat32, shape);
      for (float& index : indices.values<float>())
        index = static_cast<float>(random.Between(-lengths[axis], lengths[axis] - 1));
      View& view = inputs.emplace_back(trial.Input(indices, random.Permutation(2)));
      if (random.OneIn(2)) view.layout.strides[1] = 0;
      gather.axes.push_back({lengths[axis], strides[axis]});
      for (size_t i = 0; const double index : trial.Read(view)) {
        places[i] = (places[i] * lengths[axis]) + ((std::lround(index) + lengths[axis]) % lengths[axis]);
        ++i;
      }
    }
    const std::vector<double> values = trial.Read(data);
    std::vector<double> expected;
    for (size_t i = 0; i < places.size(); ++i)
      expected.push_back(values[(places[i] * shape[1]) + (i % shape[1])]);
    trial.Check({"", gather, inputs, trial.Output(shape, random.Permutation(2))}, expected, 0);
  });
}

TEST(TopKStep, RanksNanAtOneEndAndBreaksTiesByIndex) {
  ForEachSeed(60, [](Random& random) {
    const Shape shape = {random.Between(1, 4), random.Pick({1, 2, 9, 3000})};
    const int64_t count = random.OneIn(3) ? 1 : random.Between(1, std::min<int64_t>(shape[1], 300));
    const Ranking ranking = {random.OneIn(2), random.OneIn(2), random.OneIn(2)};
    Tensor scores = random.Floats(shape, 20);
    for (float& score : scores.values<float>())
      score = random.OneIn(20) ? random.Pick({NAN, kInfinity, -kInfinity, -0.0F, 0.0F}) : std::round(score);
    StepTrial trial(random);
    const View input = trial.Input(scores, random.Permutation(2));
    std::vector<double> expected;
    for (int64_t row = 0; row < shape[0]; ++row) {
      std::vector<int64_t> order(shape[1]);
      std::iota(order.begin(), order.end(), 0);
      if (ranking.ties_go_to_last) std::ranges::reverse(order);
      std::ranges::stable_sort(order, {}, [&](int64_t index) {
        const float score = scores.values<float>()[(row * shape[1]) + index];
        return std::isnan(score) ? std::pair(ranking.nan_first ? 0 : 2, 0.0F)
                                 : std::pair(1, ranking.largest_first ? -score : score);
      });
      expected.insert(expected.end(), order.begin(), order.begin() + count);
    }
    trial.Check({"", TopKOp{ranking}, {input}, trial.Output({shape[0], count}, random.Permutation(2))},
                expected, 0);
  });
}

TEST(CumSumStep, AddsUpEachLine) {
  ForEachSeed(12, [](Random& random) {
    const Shape shape = {2, random.Between(1, 90), random.Between(1, 70)};
    const CumSumOp sum = {random.OneIn(2)};
    StepTrial trial(random);
    const View input = trial.Input(random.Floats(shape), random.Permutation(3));
    std::vector<double> expected = trial.Read(input);
    for (auto line = expected.begin(); line != expected.end(); line += shape[2])
      sum.exclusive ? std::exclusive_scan(line, line + shape[2], line, 0.0)
                    : std::inclusive_scan(line, line + shape[2], line);
    trial.Check({"", sum, {input}, trial.Output(shape, random.Permutation(3))}, expected, 1e-6);
  });
}

// Returns the weight that a sample at `coordinate` gives the pixel, along one axis.
double WeightOf(const Sampling& sampling, double coordinate, int64_t pixel, int64_t length) {
  while (sampling.padding == Sampling::kReflection && std::abs(coordinate) > 1)
    coordinate = std::copysign(2, coordinate) - coordinate;
  const auto last = static_cast<double>(length - 1);
  double position = (last / 2) + (coordinate * (sampling.align_corners ? last : last + 1) / 2);
  if (sampling.padding != Sampling::kZeros) position = std::clamp(position, 0.0, last);
  if (sampling.nearest) position = std::nearbyint(position);
  return std::isnan(position) ? NAN : std::max(0.0, 1 - std::abs(position - static_cast<double>(pixel)));
}

TEST(GridSampleStep, MatchesTheDefinitionInsideAndFarOutside) {
  ForEachSeed(60, [](Random& random) {
    const Sampling sampling = {random.OneIn(3), static_cast<Sampling::Padding>(random.Between(0, 2)),
                               random.OneIn(2)};
    const Shape from = {2, random.Pick({1, 3, 35}), random.Between(1, 6), random.Between(1, 6)};
    const Shape to = {2, from[1], random.Between(1, 4), random.Between(1, 5)};
    Tensor coordinates = random.Floats({2, to[2], to[3], 2}, random.Pick({1.2F, 6.0F}));
    if (sampling.padding != Sampling::kReflection)
      coordinates.values<float>()[0] = random.Pick({NAN, 1e30F, -1e30F});
    StepTrial trial(random);
    const View input = trial.Input(random.Floats(from), ChannelsLast(4));
    const View grid = trial.Input(coordinates, random.Permutation(4));
    const std::vector<double> pixels = trial.Read(input);
    const int64_t points = to[2] * to[3];
    const int64_t area = from[2] * from[3];
    std::vector<double> expected(ElementCount(to));
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      const int64_t plane = i / points;
      const float* point = &coordinates.values<float>()[2 * ((plane / from[1] * points) + (i % points))];
      for (int64_t pixel = 0; pixel < area; ++pixel) {
        expected[i] += pixels[(plane * area) + pixel] *
                       WeightOf(sampling, point[0], pixel % from[3], from[3]) *
                       WeightOf(sampling, point[1], pixel / from[3], from[2]);
      }
    }
    trial.Check({"", GridSampleOp{sampling}, {input, grid}, trial.Output(to, ChannelsLast(4))}, expected,
                1e-5);
  });
}

}  // namespace
}  // namespace assay
