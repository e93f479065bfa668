#include <algorithm>
#include <cmath>

#include "backends/cpu/conv.h"
#include "backends/cpu/conv_definition.h"

namespace assay {
namespace {

void CheckConv(Random& random, const Geometry& geometry, int groups,
               const AxisOrder& order = ChannelsLast(4)) {
  SCOPED_TRACE(ToString(geometry.input) + " to " + ToString(geometry.output));
  const Window& window = geometry.window;
  const int64_t inputs = geometry.input[1];
  const int64_t outputs = geometry.output[1];
  const Shape filters = {geometry.transposed ? inputs : outputs,
                         (geometry.transposed ? outputs : inputs) / groups, window.y.size, window.x.size};
  const int64_t depth = inputs / groups * window.Taps();
  const ConvOp conv = {.window = window,
                       .groups = groups,
                       .transposed = geometry.transposed,
                       .weights = random.Floats(filters, 2 / std::sqrt(static_cast<float>(depth))),
                       .bias = random.Floats({outputs}),
                       .epilogue = RandomEpilogue(random)};
  StepTrial trial(random);
  Step step = {.operation = conv,
               .inputs = {trial.Input(random.Floats(geometry.input), order),
                          trial.Input(random.Floats(geometry.output), ChannelsLast(4))},
               .output = trial.Output(geometry.output, ChannelsLast(4))};

  const std::vector<double> expected =
      LayerResult(geometry, conv, trial.Read(step.inputs[0]), trial.Read(step.inputs[1]));
  if (conv.epilogue.residual == Residual::kNone) step.inputs.pop_back();

  ASSERT_TRUE(CanRun({ChooseAlgorithm(step, {})}, step));
  for (const ConvAlgorithm algorithm : {ConvAlgorithm::kGemm, ConvAlgorithm::kDepthwise, ConvAlgorithm::kStem,
                                        ConvAlgorithm::kWinograd2, ConvAlgorithm::kWinograd4}) {
    const ConvChoice choice = {algorithm, static_cast<Share>(random.Pick({0, 1, 2, 3})),
                               random.Pick({0, 0, 1, 7, 96})};
    if (!CanRun(choice, step)) continue;
    trial.Check(step, expected, 3e-5, [&](const Step& same, const Machine& machine, WeightCache& weights) {
      return MakeConv(same, choice, machine, weights);
    });
  }
}

void CheckAnyConv(Random& random, bool transposed) {
  const int groups = random.Pick({1, 1, 2, 3});
  const Window window = {RandomAxis(random), RandomAxis(random)};
  const Shape input = RandomPicture(random, groups * random.Pick({1, 2, 3, 8, 17, 35}), transposed ? 5 : 11);
  Geometry geometry = Fit(input, groups * random.Pick({1, 3, 8, 19, 33}), window, transposed);
  if (transposed) geometry.output[3] += random.Between(0, window.x.stride - 1);  // Output padding.
  CheckConv(random, geometry, groups);
}

TEST(ConvStep, MatchesTheDefinitionForAnyWindowAndGroups) {
  ForEachSeed(60, [](Random& random) { CheckAnyConv(random, false); });
}

TEST(ConvStep, MatchesTheDefinitionWhenTransposed) {
  ForEachSeed(60, [](Random& random) { CheckAnyConv(random, true); });
}

TEST(ConvStep, MatchesTheDefinitionWhenPointwise) {
  ForEachSeed(30, [](Random& random) {
    const Shape input = RandomPicture(random, random.Between(1, 70), 13);
    CheckConv(random, Fit(input, random.Between(1, 140), {}), 1);
  });
}

TEST(ConvStep, MatchesTheDefinitionWhenDepthwise) {
  ForEachSeed(50, [](Random& random) {
    const int channels = random.Between(2, 37);
    Window window = {RandomAxis(random), RandomAxis(random)};
    if (!random.OneIn(3))
      window.x = {random.Pick({3, 5, 7}), random.Between(1, 2), 1, random.Between(0, 3), 2};
    CheckConv(random, Fit(RandomPicture(random, channels, 18), channels, window), channels);
  });
}

TEST(ConvStep, MatchesTheDefinitionOnPlanes) {
  ForEachSeed(40, [](Random& random) {
    const int size = random.Pick({1, 2, 3, 6, 7});
    const Window window = {
        RandomAxis(random),
        {size, random.Between(1, 2), 1, random.Between(0, size - 1), random.Between(0, 3)}};
    const Shape input = {random.Between(1, 2), random.Between(1, 4), random.Between(1, 9),
                         random.Between(40, 70)};
    CheckConv(random, Fit(input, random.Pick({1, 16, 24, 48, 64, 67}), window), 1, RowMajor(4));
  });
}

TEST(ConvStep, NeverLeavesALargeLayerOfOnePixelToOneThread) {
  const auto pixel = [](int64_t channels) { return View{.layout = Layout::Dense({1, channels, 1, 1})}; };
  Step step = {.inputs = {pixel(1024)}, .output = pixel(1024)};
  step.operation = ConvOp{.weights = Tensor(DataType::kFloat32, {1024, 1024, 1, 1})};
  const std::vector<ConvChoice> candidates = CandidatesFor(step, {.threads = 2});
  ASSERT_FALSE(candidates.empty());
  for (const ConvChoice& choice : candidates)
    EXPECT_TRUE(choice.share == Share::kByEstimate || choice.share == Share::kWeights);
}

// Winograd splits the planes of a picture with few tiles, and the tiles of one with many.
TEST(ConvStep, MatchesTheDefinitionInBothWinogradSchedules) {
  ForEachSeed(30, [](Random& random) {
    const Shape input = RandomPicture(random, random.Between(1, 36), random.Pick({4, 21}));
    CheckConv(random, Fit(input, random.Between(1, 70), {ThreeWide(random), ThreeWide(random)}), 1);
  });
}

TEST(ConvStep, MatchesTheDefinitionInStridedWinograd) {
  ForEachSeed(20, [](Random& random) {
    Window window = {ThreeWide(random), ThreeWide(random)};
    window.y.stride = window.x.stride = 2;
    CheckConv(random, Fit(RandomPicture(random, random.Between(1, 36), 25), random.Between(1, 70), window),
              1);
  });
}

TEST(ConvStep, SumsInSeveralPassesAboveADepthOf512) {
  ForEachSeed(8, [](Random& random) {
    const Window window = random.OneIn(2) ? Window{} : Window{ThreeWide(random), ThreeWide(random)};
    const Shape input = RandomPicture(random, random.Pick({513, 700, 1031}), 4);
    CheckConv(random, Fit(input, random.Between(1, 35), window), 1);
  });
}

TEST(ConvStep, MatchesTheDefinitionWithWeightsBeyondTheCache) {
  ForEachSeed(1, [](Random& random) {
    CheckConv(random, Fit({1, 150, 21, 19}, 131, {ThreeWide(random), ThreeWide(random)}), 1);
  });
}

TEST(PoolStep, MatchesTheDefinition) {
  ForEachSeed(60, [](Random& random) {
    const PoolOp pool = {static_cast<PoolKind>(random.Between(0, 2)),
                         {RandomAxis(random), RandomAxis(random)}};
    const int channels = random.Between(1, 37);
    const Geometry geometry = Fit(RandomPicture(random, channels, 11), channels, pool.window);
    StepTrial trial(random);
    const View input = trial.Input(random.Floats(geometry.input, 1, -0.8F), ChannelsLast(4));
    const std::vector<double> values = trial.Read(input);

    const int64_t area = geometry.output[2] * geometry.output[3];
    const bool is_max = pool.kind == PoolKind::kMax;
    std::vector<double> expected(ElementCount(geometry.output),
                                 is_max ? std::numeric_limits<float>::lowest() : 0);
    std::vector<int> seen(area);
    ForEachLink(geometry, [&](int /*tap*/, int64_t from, int64_t to) {
      ++seen[to];
      for (int64_t plane = 0; plane < geometry.input[0] * channels; ++plane) {
        const double value = values[(plane * geometry.input[2] * geometry.input[3]) + from];
        double& total = expected[(plane * area) + to];
        total = is_max ? std::max(total, value) : total + value;
      }
    });
    for (size_t i = 0; !is_max && i < expected.size(); ++i) {
      expected[i] /= pool.kind == PoolKind::kAverage ? std::max(1, seen[i % area]) : pool.window.Taps();
    }
    trial.Check({"", pool, {input}, trial.Output(geometry.output, ChannelsLast(4))}, expected,
                is_max ? 0 : 1e-6);
  });
}

std::vector<ResizeTap> RandomTaps(Random& random, int64_t length) {
  std::vector<ResizeTap> taps(random.Between(1, 12));
  for (ResizeTap& tap : taps) {
    tap.low = tap.high = random.Between(0, length - 1);
    if (tap.low + 1 < length && random.OneIn(2)) tap = {tap.low, tap.low + 1, std::abs(random.Real())};
  }
  return taps;
}

TEST(ResizeStep, BlendsTheFourPixelsThatItsTapsName) {
  ForEachSeed(30, [](Random& random) {
    const Shape shape = RandomPicture(random, random.Between(1, 37), 7);
    const ResizeOp resize = {RandomTaps(random, shape[2]), RandomTaps(random, shape[3])};
    StepTrial trial(random);
    const View input = trial.Input(random.Floats(shape), ChannelsLast(4));
    const std::vector<double> values = trial.Read(input);

    std::vector<double> expected;
    for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
      for (const ResizeTap& row : resize.rows) {
        for (const ResizeTap& column : resize.columns) {
          const auto along = [&](int y) {
            const double* line = &values[((plane * shape[2]) + y) * shape[3]];
            return std::lerp(line[column.low], line[column.high], column.weight);
          };
          expected.push_back(std::lerp(along(row.low), along(row.high), row.weight));
        }
      }
    }
    const Shape result = {shape[0], shape[1], std::ssize(resize.rows), std::ssize(resize.columns)};
    trial.Check({"", resize, {input}, trial.Output(result, ChannelsLast(4))}, expected, 1e-6);
  });
}

}  // namespace
}  // namespace assay
