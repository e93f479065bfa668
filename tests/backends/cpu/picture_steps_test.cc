#include <algorithm>
#include <cmath>

#include "backends/cpu/conv.h"
#include "backends/cpu/step_trial.h"

namespace assay {
namespace {

struct Geometry {
  Shape input;
  Shape output;
  Window window;
  bool transposed = false;
};

WindowAxis RandomAxis(Random& random) {
  return {.size = random.Pick({1, 1, 2, 3, 3, 4, 5, 7}),
          .stride = random.Pick({1, 1, 2, 2, 3}),
          .dilation = random.Pick({1, 1, 1, 2, 3}),
          .pad_before = random.Between(0, 3),
          .pad_after = random.Between(0, 3)};
}

WindowAxis ThreeWide(Random& random) {
  return {.size = 3, .pad_before = random.Between(0, 2), .pad_after = random.Between(0, 2)};
}

// The input grows until the output has a pixel.
Geometry Fit(Shape input, int64_t channels, const Window& window, bool transposed = false) {
  Shape output = {input[0], channels, 0, 0};
  for (const int axis : {2, 3}) {
    const WindowAxis& along = axis == 2 ? window.y : window.x;
    const int overhang = along.Extent() - along.pad_before - along.pad_after;
    if (transposed) {
      while (((input[axis] - 1) * along.stride) + overhang < 1) ++input[axis];
      output[axis] = ((input[axis] - 1) * along.stride) + overhang;
    } else {
      input[axis] = std::max<int64_t>(input[axis], overhang);
      output[axis] = ((input[axis] - overhang) / along.stride) + 1;
    }
  }
  return {input, output, window, transposed};
}

Shape RandomPicture(Random& random, int64_t channels, int longest) {
  return {random.Pick({1, 1, 2, 3}), channels, random.Between(1, longest), random.Between(1, longest)};
}

// Calls link(tap, input pixel, output pixel) for every pair of one sample's pixels that a tap joins.
template <typename Link>
void ForEachLink(const Geometry& geometry, const Link& link) {
  const Shape& swept = geometry.transposed ? geometry.input : geometry.output;
  const Shape& reached = geometry.transposed ? geometry.output : geometry.input;
  const auto& [down, across] = geometry.window;
  for (int pixel = 0; pixel < swept[2] * swept[3]; ++pixel) {
    for (int tap = 0; tap < down.size * across.size; ++tap) {
      const int64_t y =
          (pixel / swept[3] * down.stride) + (tap / across.size * down.dilation) - down.pad_before;
      const int64_t x =
          (pixel % swept[3] * across.stride) + (tap % across.size * across.dilation) - across.pad_before;
      if (y < 0 || y >= reached[2] || x < 0 || x >= reached[3]) continue;
      const int64_t other = (y * reached[3]) + x;
      link(tap, geometry.transposed ? pixel : other, geometry.transposed ? other : pixel);
    }
  }
}

// Without bias or epilogue.
std::vector<double> Convolve(const Geometry& geometry, const ConvOp& conv, const std::vector<double>& input) {
  const int64_t inputs = geometry.input[1] / conv.groups;
  const int64_t outputs = geometry.output[1] / conv.groups;
  const int64_t input_area = geometry.input[2] * geometry.input[3];
  const int64_t output_area = geometry.output[2] * geometry.output[3];
  const int64_t taps = conv.window.Taps();
  const float* weights = conv.weights.values<float>().data();
  std::vector<double> result(ElementCount(geometry.output));
  ForEachLink(geometry, [&](int tap, int64_t from, int64_t to) {
    for (int64_t plane = 0; plane < geometry.output[0] * geometry.output[1]; ++plane) {
      const int64_t group = plane / outputs % conv.groups;
      const int64_t o = plane % outputs;
      const double* pixel = &input[(plane / outputs * inputs * input_area) + from];
      double sum = 0;
      for (int64_t i = 0; i < inputs; ++i) {
        const int64_t filter =
            (group * inputs * outputs) + (conv.transposed ? (i * outputs) + o : (o * inputs) + i);
        sum += pixel[i * input_area] * weights[(filter * taps) + tap];
      }
      result[(plane * output_area) + to] += sum;
    }
  });
  return result;
}

// Activations with a jump or a pole would magnify the sum's rounding without limit.
Epilogue RandomEpilogue(Random& random) {
  const Activation any = EveryActivation()[random.Between(0, Activation::kExp)];
  return {random.Pick({Activation{}, kRelu, any, any}), static_cast<Residual>(random.Between(0, 2))};
}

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

  std::vector<double> expected = Convolve(geometry, conv, trial.Read(step.inputs[0]));
  const std::vector<double> addend = trial.Read(step.inputs[1]);
  const auto& [activation, residual] = conv.epilogue;
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] += conv.bias.values<float>()[i / (geometry.output[2] * geometry.output[3]) % outputs];
    if (residual == Residual::kBeforeActivation) expected[i] += addend[i];
    expected[i] = Activate(activation, expected[i]);
    if (residual == Residual::kAfterActivation) expected[i] += addend[i];
  }
  if (residual == Residual::kNone) step.inputs.pop_back();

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

// Every integer at its extreme is where 16-bit sums would saturate.
void CheckInt8Conv(Random& random, bool is_extreme) {
  const Window window = random.OneIn(3) ? Window{} : Window{RandomAxis(random), RandomAxis(random)};
  const Geometry geometry =
      Fit(RandomPicture(random, random.Pick({8, 13, 64}), 11), random.Pick({1, 19, 64, 70}), window);
  const QuantParams quant = {0.03125F, is_extreme ? 0 : random.Between(0, 255)};
  const int most = random.Pick({30, 127, 255});
  Tensor integers(DataType::kInt16, {geometry.output[1], geometry.input[1], window.y.size, window.x.size});
  for (int16_t& integer : integers.values<int16_t>())
    integer = static_cast<int16_t>(is_extreme ? most : random.Between(-most, most));
  Tensor weights = integers.As(DataType::kFloat32);
  for (float& weight : weights.values<float>()) weight *= 0.003F;
  Tensor input(DataType::kFloat32, geometry.input);
  for (float& value : input.values<float>())
    value = static_cast<float>((is_extreme ? 255 : random.Between(0, 255)) - quant.zero) * quant.scale;

  ConvOp conv = {.window = window,
                 .weights = weights,
                 .bias = random.Floats({geometry.output[1]}),
                 .input_quant = quant,
                 .quantized_weights = QuantizedTensor{integers, Tensor::From<float>({1, 1, 1, 1}, {0.003F})}};
  StepTrial trial(random);
  Step step = {.inputs = {trial.Input(input, ChannelsLast(4))},
               .output = trial.Output(geometry.output, ChannelsLast(4))};
  std::vector<double> expected = Convolve(geometry, conv, trial.Read(step.inputs[0]));
  for (size_t i = 0; i < expected.size(); ++i)
    expected[i] +=
        conv.bias.values<float>()[i / (geometry.output[2] * geometry.output[3]) % geometry.output[1]];
  step.operation = conv;
  const ConvChoice choice = {ConvAlgorithm::kInt8, static_cast<Share>(random.Pick({0, 1, 2})),
                             random.Pick({0, 5})};
  trial.Check(step, expected, 2e-6, [&](const Step& /*same*/, const Machine& machine, WeightCache& cache) {
    EnableInt8(std::get<ConvOp>(step.operation));  // For the target at hand.
    return MakeConv(step, choice, machine, cache);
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

TEST(ConvStep, IsExactInEightBits) {
  ForEachSeed(40, [](Random& random) { CheckInt8Conv(random, false); });
}

TEST(ConvStep, NeverSaturatesInEightBits) {
  ForEachSeed(12, [](Random& random) { CheckInt8Conv(random, true); });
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
