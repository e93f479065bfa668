// The INT8 and BF16 layers, and the other steps on 8-bit tensors. AMX runs as its software model, and on the
// processor's own tiles where it has them.
#include <bit>
#include <cmath>

#include "backends/cpu/conv.h"
#include "backends/cpu/conv_definition.h"
#include "backends/cpu/narrow_runs.h"
#include "graph/quantized_constants.h"
#include "kernels/amx.h"

namespace assay {
namespace {

using enum ConvAlgorithm;

Tensor RandomIntegers(Random& random, const Shape& shape, int low, int high, DataType type) {
  Tensor integers(DataType::kInt16, shape);
  for (int16_t& integer : integers.values<int16_t>())
    integer = static_cast<int16_t>(random.Between(low, high));
  return integers.As(type);
}

QuantParams RandomQuant(Random& random) { return {random.Pick({0.02F, 0.03125F}), random.Between(0, 255)}; }

std::optional<QuantParams> PerhapsQuant(Random& random) {
  return random.OneIn(3) ? std::nullopt : std::optional(RandomQuant(random));
}

View RandomInput(StepTrial& trial, Random& random, const Shape& shape, std::optional<QuantParams> quant,
                 const AxisOrder& order = ChannelsLast(4)) {
  return trial.Input(quant ? RandomIntegers(random, shape, 0, 255, DataType::kUint8) : random.Floats(shape),
                     order, quant);
}

Shape FiltersOf(const Geometry& geometry, int groups) {
  return {geometry.output[1], geometry.input[1] / groups, geometry.window.y.size, geometry.window.x.size};
}

// Returns how many of the algorithms could run the step.
int CheckEach(std::initializer_list<ConvAlgorithm> algorithms, const StepTrial& trial, const Step& step,
              const std::vector<double>& expected, double tolerance, Random& random) {
  int count = 0;
  for (const ConvAlgorithm algorithm : algorithms) {
    const ConvChoice choice = {algorithm, static_cast<Share>(random.Between(0, 3)),
                               random.Pick({0, 0, 5, 40})};
    for (const bool uses_model : {false, true}) {
      UseAmxModel(uses_model);
      if ((uses_model && !UsesTiles(algorithm)) || !CanRun(choice, step)) continue;
      ++count;
      trial.Check(step, expected, tolerance,
                  [&](const Step& same, const Machine& machine, WeightCache& cache) {
                    // Only some targets widen.
                    return MakeConv(same, CanRun(choice, same) ? choice : ConvChoice{kInt8}, machine, cache);
                  });
    }
  }
  UseAmxModel(false);
  return count;
}

// Every integer at its extreme is where 16-bit sums would saturate.
void CheckInt8Conv(Random& random, const Geometry& geometry, int groups, bool is_extreme = false,
                   const AxisOrder& order = ChannelsLast(4)) {
  SCOPED_TRACE(ToString(geometry.input) + " to " + ToString(geometry.output));
  const Shape filters = FiltersOf(geometry, groups);
  const int most = random.Pick({15, 40, 127, 255});
  const int extreme = random.OneIn(2) ? most : -most;
  const auto scale = static_cast<float>(1 / (most * std::sqrt(ElementCount(filters) / filters[0])));
  const ConvOp conv = [&] {
    const QuantizedTensor weights = {RandomIntegers(random, filters, is_extreme ? extreme : -most,
                                                    is_extreme ? extreme : most, DataType::kInt16),
                                     random.Floats({filters[0], 1, 1, 1}, scale / 8, scale)};
    return ConvOp{.window = geometry.window,
                  .groups = groups,
                  .weights = Dequantized(weights),
                  .bias = random.Floats({filters[0]}),
                  .epilogue = is_extreme ? Epilogue{} : RandomEpilogue(random),
                  .quantized_weights = weights};
  }();
  StepTrial trial(random);
  const View input = is_extreme
                         ? trial.Input(RandomIntegers(random, geometry.input, 255, 255, DataType::kUint8),
                                       order, QuantParams{0.02F, 0})
                         : RandomInput(trial, random, geometry.input, RandomQuant(random), order);
  Step step = {.operation = conv,
               .inputs = {input, RandomInput(trial, random, geometry.output, PerhapsQuant(random))},
               .output = trial.Output(geometry.output, ChannelsLast(4),
                                      is_extreme ? std::nullopt : PerhapsQuant(random))};
  const std::vector<double> expected =
      LayerResult(geometry, conv, trial.Read(input), trial.Read(step.inputs[1]));
  if (conv.epilogue.residual == Residual::kNone) step.inputs.pop_back();
  std::get<ConvOp>(step.operation).weights = WithoutElements(filters);

  EXPECT_GT(CheckEach({kInt8, kInt8Widened, kInt8Tiles, kInt8Depthwise}, trial, step, expected,
                      is_extreme ? 2e-6 : 2e-5, random),
            0);
  if (!is_extreme)
    CheckEach({random.Pick({kGemm, kDepthwise, kStem, kWinograd4})}, trial, step, expected, 5e-5, random);
}

Geometry AnyLayer(Random& random, int groups) {
  const Window window = random.OneIn(3) ? Window{} : Window{RandomAxis(random), RandomAxis(random)};
  return Fit(RandomPicture(random, int64_t{groups} * random.Pick({2, 3, 8, 13, 64}), 9),
             int64_t{groups} * random.Pick({2, 8, 19, 24, 70}), window);
}

Geometry AnyDepthwiseLayer(Random& random) {
  const int channels = random.Pick({2, 10, 16, 37, 72});
  const Window window = random.OneIn(2) ? Window{RandomAxis(random), RandomAxis(random)}
                                        : Window{ThreeWide(random), ThreeWide(random)};
  return Fit(RandomPicture(random, channels, 19), channels, window);
}

TEST(Int8Step, IsExactForAnyWindowGroupsAndEpilogue) {
  ForEachSeed(50, [](Random& random) {
    const int groups = random.Pick({1, 1, 1, 2});
    CheckInt8Conv(random, AnyLayer(random, groups), groups);
  });
}

TEST(Int8Step, IsExactWhenDepthwise) {
  ForEachSeed(50, [](Random& random) {
    const Geometry geometry = AnyDepthwiseLayer(random);
    CheckInt8Conv(random, geometry, static_cast<int>(geometry.input[1]));
  });
}

TEST(Int8Step, IsExactOnPlanes) {
  ForEachSeed(12, [](Random& random) {
    const int size = random.Pick({1, 3, 7});
    const Window window = {RandomAxis(random),
                           {size, random.Between(1, 2), 1, random.Between(0, size - 1), 1}};
    const Shape input = {random.Between(1, 2), random.Pick({1, 3, 3, 4}), random.Between(1, 5),
                         random.Between(40, 70)};
    CheckInt8Conv(random, Fit(input, random.Pick({16, 24}), window), 1, false, RowMajor(4));
  });
}

TEST(Int8Step, NeverSaturates) {
  ForEachSeed(12, [](Random& random) {
    CheckInt8Conv(random, AnyLayer(random, 1), 1, true);
    const Geometry depthwise = AnyDepthwiseLayer(random);
    CheckInt8Conv(random, depthwise, static_cast<int>(depthwise.input[1]), true);
  });
}

TEST(NarrowRuns, AreLongerForSmallerWeightsAndSplitNothingThatFits) {
  constexpr int64_t kWidth = 16;
  constexpr int64_t kDepth = 768;
  for (const auto [weight, words] : {std::pair{16, 4}, {21, 3}, {32, 2}}) {
    const std::vector<int16_t> weights(kWidth * kDepth, static_cast<int16_t>(weight));
    std::vector<std::byte> packed;
    EXPECT_EQ(BestRunWords(weights, kWidth), words);
    EXPECT_EQ(PackNarrowRuns(weights, kWidth, words, packed).size(), kDepth / 4);
  }
}

// Halves go to even.
double RoundedToBf16(double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<float>((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000);
}

TEST(Bf16Step, RoundsItsOperandsAndNothingElse) {
  ForEachSeed(25, [](Random& random) {
    const int groups = random.Pick({1, 1, 2});
    const Geometry geometry = AnyLayer(random, groups);
    const Shape filters = FiltersOf(geometry, groups);
    ConvOp conv = {.window = geometry.window,
                   .groups = groups,
                   .weights = random.Floats(
                       filters, static_cast<float>(2 / std::sqrt(ElementCount(filters) / filters[0]))),
                   .bias = random.Floats({filters[0]}),
                   .epilogue = RandomEpilogue(random)};
    StepTrial trial(random);
    Step step = {.operation = conv,
                 .inputs = {RandomInput(trial, random, geometry.input, {}),
                            RandomInput(trial, random, geometry.output, {})},
                 .output = trial.Output(geometry.output, ChannelsLast(4)),
                 .half = true};
    std::vector<double> input = trial.Read(step.inputs[0]);
    std::ranges::transform(input, input.begin(), RoundedToBf16);
    conv.weights = conv.weights.Clone();
    for (float& weight : conv.weights.values<float>()) weight = static_cast<float>(RoundedToBf16(weight));
    const std::vector<double> expected = LayerResult(geometry, conv, input, trial.Read(step.inputs[1]));
    if (conv.epilogue.residual == Residual::kNone) step.inputs.pop_back();
    EXPECT_GT(CheckEach({kBf16, kBf16Tiles}, trial, step, expected, 3e-5, random), 0);
  });
}

TEST(ByteStep, CopiesBetweenAnyTypesAndLayouts) {
  ForEachSeed(40, [](Random& random) {
    const Shape shape = RandomPicture(random, random.Pick({1, 3, 16, 45}), 40);
    const auto any_order = [&] { return random.OneIn(2) ? RowMajor(4) : ChannelsLast(4); };
    const std::optional<QuantParams> quant = PerhapsQuant(random);
    StepTrial trial(random);
    const Step step = {
        .operation = CopyOp{},
        .inputs = {RandomInput(trial, random, shape, quant, any_order())},
        .output = trial.Output(shape, any_order(), random.OneIn(3) ? quant : PerhapsQuant(random))};
    trial.Check(step, trial.Read(step.inputs[0]), 0);
  });
}

TEST(ByteStep, LooksUpEveryByte) {
  ForEachSeed(12, [](Random& random) {
    const Shape shape = RandomPicture(random, random.Pick({7, 16, 80}), 12);
    const Tensor table = RandomIntegers(random, {256}, 0, 255, DataType::kUint8);
    StepTrial trial(random);
    const Step step = {.operation = TableOp{table},
                       .inputs = {RandomInput(trial, random, shape, QuantParams())},
                       .output = trial.Output(shape, ChannelsLast(4), QuantParams())};
    std::vector<double> expected = trial.Read(step.inputs[0]);
    for (double& value : expected) value = table.values<uint8_t>()[static_cast<size_t>(value)];
    trial.Check(step, expected, 0);
  });
}

TEST(ByteStep, MultipliesByAnOperandThatRepeats) {
  ForEachSeed(20, [](Random& random) {
    const Shape shape = {random.Between(1, 9), random.Pick({5, 64, 1500})};
    StepTrial trial(random);
    View other = RandomInput(trial, random, random.Pick({shape, {shape[0], 1}, {1, shape[1]}}),
                             PerhapsQuant(random), RowMajor(2));
    other.layout = other.layout.BroadcastTo(shape);
    const Step step = {.operation = BinaryOp{BinaryKind::kMul},
                       .inputs = {RandomInput(trial, random, shape, RandomQuant(random), RowMajor(2)), other},
                       .output = trial.Output(shape, RowMajor(2), PerhapsQuant(random))};
    std::vector<double> expected = trial.Read(step.inputs[0]);
    std::ranges::transform(expected, trial.Read(other), expected.begin(), std::multiplies());
    trial.Check(step, expected, 1e-6);
  });
}

TEST(ByteStep, TakesTheLargestOfAWindow) {
  ForEachSeed(20, [](Random& random) {
    const int channels = random.Pick({3, 16, 53});
    const WindowAxis axis = {random.Between(2, 5), random.Between(1, 2), 1, random.Between(0, 1), 1};
    const Geometry geometry = Fit(RandomPicture(random, channels, 11), channels, {axis, axis});
    const QuantParams quant = RandomQuant(random);
    StepTrial trial(random);
    const Step step = {.operation = PoolOp{PoolKind::kMax, geometry.window},
                       .inputs = {RandomInput(trial, random, geometry.input, quant)},
                       .output = trial.Output(geometry.output, ChannelsLast(4), quant)};
    const std::vector<double> input = trial.Read(step.inputs[0]);
    std::vector<double> expected(ElementCount(geometry.output), -kInfinity);
    const int64_t planes = geometry.input[0] * channels;
    ForEachLink(geometry, [&](int /*tap*/, int64_t from, int64_t to) {
      for (int64_t plane = 0; plane < planes; ++plane) {
        double& largest = expected[(plane * std::ssize(expected) / planes) + to];
        largest = std::max(largest, input[(plane * std::ssize(input) / planes) + from]);
      }
    });
    trial.Check(step, expected, 0);
  });
}

}  // namespace
}  // namespace assay
