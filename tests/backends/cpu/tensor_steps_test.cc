#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "backends/cpu/step_trial.h"
#include "kernels/elementwise.h"

namespace assay {
namespace {

// Now and then large enough to be cut into several tasks, along any axis.
Shape RandomShape(Random& random, int least_rank = 1) {
  Shape shape(random.Between(least_rank, 4));
  for (int64_t& length : shape) length = random.Pick({1, 2, 3, 3, 4, 5});
  int64_t& longest = shape[random.Between(0, std::ssize(shape) - 1)];
  longest =
      random.OneIn(5) ? random.Between(4500, 12000) / ElementCount(shape) * longest : random.Between(1, 70);
  return shape;
}

AxisOrder RandomOrder(Random& random, const Shape& shape) {
  return random.Permutation(static_cast<int>(shape.size()));
}

// With the fastest axis longer than 1, if any is, so that it is the contiguous one even in a slice.
AxisOrder ContiguousOrder(Random& random, const Shape& shape) {
  AxisOrder order = RandomOrder(random, shape);
  std::ranges::stable_partition(order, [&](int axis) { return shape[axis] == 1; });
  return order;
}

View Repeating(Random& random, View view) {
  for (int64_t& stride : view.layout.strides) stride = random.OneIn(4) ? 0 : stride;
  return view;
}

TEST(CopyStep, MovesBetweenAnyTwoLayouts) {
  ForEachSeed(120, [](Random& random) {
    const Shape shape = RandomShape(random);
    StepTrial trial(random);
    View input = trial.Input(random.Floats(shape), RandomOrder(random, shape));
    if (random.OneIn(4)) input = Repeating(random, input);
    if (random.OneIn(4)) input.layout = input.layout.Sliced(0, shape[0] - 1, shape[0], -1);
    trial.Check({"", CopyOp{}, {input}, trial.Output(shape, RandomOrder(random, shape))}, trial.Read(input),
                0);
  });
}

TEST(CopyStep, TransposesLargePictures) {
  ForEachSeed(8, [](Random& random) {
    const Shape shape = {1, random.Pick({3, 3, 150}), random.Between(5, 30), random.Between(5, 30)};
    StepTrial trial(random);
    const View input = trial.Input(random.Floats(shape), RowMajor(4));
    trial.Check({"", CopyOp{}, {input}, trial.Output(shape, ChannelsLast(4))}, trial.Read(input), 0);
  });
}

TEST(UnaryStep, AppliesEachActivation) {
  ForEachSeed(2, [](Random& random) {
    for (const Activation& activation : EveryActivation()) {
      const Shape shape = RandomShape(random);
      const AxisOrder order = ContiguousOrder(random, shape);
      StepTrial trial(random);
      const View input = trial.Input(random.Floats(shape, 6), order);
      std::vector<double> expected = trial.Read(input);
      for (double& value : expected) value = Activate(activation, value);
      trial.Check({"", UnaryOp{activation}, {input}, trial.Output(shape, order)}, expected, 1e-6);
    }
  });
}

TEST(Activation, IsAccurateOverTheWholeRangeOfFloats) {
  std::vector<float> inputs = {0, NAN};
  for (float x = 1e-6F; x < 200;) inputs.push_back(x *= 1.05F);
  inputs.insert(inputs.end(),
                {0.5F, 1.5F, 2.5F, 88, 88.7F, 89, 1e4F, 1e10F, 1e20F, 1e35F, FLT_MAX, kInfinity});
  for (size_t i = inputs.size(); i-- > 0;) inputs.push_back(-inputs[i]);

  ForEachTarget([&] {
    for (const Activation& activation : EveryActivation()) {
      std::vector<float> outputs(inputs.size());
      ApplyEpilogue({activation}, {1, std::ssize(inputs)}, {inputs.data()}, {}, {outputs.data()});
      for (size_t i = 0; i < inputs.size(); ++i) {
        const auto expected = static_cast<float>(Activate(activation, inputs[i]));
        const float actual = outputs[i];
        bool is_right = actual == expected || (std::isnan(actual) && std::isnan(expected));
        if (std::isfinite(expected))
          is_right = std::abs(actual - expected) <= 1e-6 * std::max(1.0F, std::abs(expected));
        // A gate times minus infinity is NaN as written, and 0 in the limit.
        if (std::isnan(expected) && inputs[i] == -kInfinity) is_right |= std::abs(actual) < 1e-30F;
        EXPECT_TRUE(is_right) << NameOf(activation) << '(' << inputs[i] << ") is " << actual << ", not "
                              << expected;
      }
    }
  });
}

double Combine(BinaryKind kind, double a, double b) {
  if (kind == BinaryKind::kPRelu) return a < 0 ? a * b : a;
  if (kind >= BinaryKind::kEqual)
    return std::array{a == b, a != b, a < b, a <= b}[static_cast<int>(kind) - 7] ? 1 : 0;
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return std::array{a + b, a - b, a * b, a / b, std::min(a, b), std::max(a, b)}[static_cast<int>(kind)];
}

TEST(BinaryStep, BroadcastsEitherOperandAndKeepsNan) {
  ForEachSeed(120, [](Random& random) {
    const auto kind = static_cast<BinaryKind>(random.Between(0, 10));
    const Shape shape = RandomShape(random);
    const AxisOrder order = ContiguousOrder(random, shape);
    StepTrial trial(random);
    const auto operand = [&] {
      Tensor values = random.Floats(shape);
      for (float& value : values.values<float>()) value = random.OneIn(3) ? 0.5F : value;
      values.values<float>()[random.Between(0, values.size() - 1)] = NAN;
      return Repeating(random, trial.Input(values, order));
    };
    const std::vector<View> inputs = {operand(), operand()};
    std::vector<double> expected = trial.Read(inputs[0]);
    const std::vector<double> right = trial.Read(inputs[1]);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = Combine(kind, expected[i], right[i]);
    trial.Check({"", BinaryOp{kind}, inputs, trial.Output(shape, order)}, expected, 2e-7);
  });
}

TEST(TernaryStep, BroadcastsAnyOperandAndSelectsWithoutArithmetic) {
  ForEachSeed(60, [](Random& random) {
    const TernaryOp ternary = {random.Pick({TernaryKind::kMulAdd, TernaryKind::kSelect}),
                               random.Pick<Activation>({{}, kRelu, {Activation::kTanh}})};
    const Shape shape = RandomShape(random);
    const AxisOrder order = ContiguousOrder(random, shape);
    StepTrial trial(random);
    const auto operand = [&] {
      Tensor values = random.Floats(shape);
      for (float& value : values.values<float>()) value = random.Pick({value, value, value, 0.0F, 0.0F, NAN});
      return Repeating(random, trial.Input(values, order));
    };
    const std::vector<View> inputs = {operand(), operand(), operand()};
    std::vector<double> expected = trial.Read(inputs[0]);
    const std::vector<double> b = trial.Read(inputs[1]);
    const std::vector<double> c = trial.Read(inputs[2]);
    for (size_t i = 0; double& a : expected) {
      const double selected = a != 0 ? b[i] : c[i];
      a = Activate(ternary.activation, ternary.kind == TernaryKind::kSelect ? selected : (a * b[i]) + c[i]);
      ++i;
    }
    trial.Check({"", ternary, inputs, trial.Output(shape, order)}, expected, 1e-6);
  });
}

TEST(MatMulStep, MatchesTheDefinitionForAnyRightSide) {
  ForEachSeed(30, [](Random& random) {
    const int64_t batch = random.Between(1, 3);
    const int64_t depth = random.Pick({1, 2, 7, 16, 33, 600});
    const int64_t rows = random.Between(1, depth < 100 ? 110 : 9);
    const int64_t columns = random.Between(1, 80);
    StepTrial trial(random);
    const View a = trial.Input(random.Floats({batch, rows, depth}), RowMajor(3));
    const View b =
        Repeating(random, trial.Input(random.Floats({batch, depth, columns}), random.Permutation(3)));
    const std::vector<double> left = trial.Read(a);
    const std::vector<double> right = trial.Read(b);

    std::vector<double> expected(batch * rows * columns);
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      const double* row = &left[i / columns * depth];
      const double* column = &right[(i / (rows * columns) * depth * columns) + (i % columns)];
      for (int64_t k = 0; k < depth; ++k) expected[i] += row[k] * column[k * columns];
    }
    trial.Check({"", MatMulOp{}, {a, b}, trial.Output({batch, rows, columns}, RowMajor(3))}, expected, 1e-5);
  });
}

// Calls line(values) for each line along the last axis.
template <typename Line>
void ForEachLine(std::vector<double>& values, int64_t length, const Line& line) {
  for (size_t first = 0; first < values.size(); first += length)
    line(std::span(values).subspan(first, length));
}

double SumOf(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double MeanSquareAround(double centre, std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += (value - centre) * (value - centre);
  return sum / values.size();
}

TEST(ReduceStep, MatchesTheDefinitionAlongRowsAndColumns) {
  ForEachSeed(80, [](Random& random) {
    const int kind = random.Between(0, 4);
    Shape shape = RandomShape(random);
    const AxisOrder order = ContiguousOrder(random, shape);
    StepTrial trial(random);
    // All of one sign, so that a lane of zeros would show in a maximum or a minimum.
    const View input = trial.Input(random.Floats(shape, 1, random.Pick({-2.0F, 2.0F})), order);
    std::vector<double> values = trial.Read(input);
    std::vector<double> expected;
    ForEachLine(values, shape.back(), [&](std::span<double> line) {
      expected.push_back(std::array{SumOf(line), SumOf(line) / line.size(), std::ranges::max(line),
                                    std::ranges::min(line),
                                    MeanSquareAround(SumOf(line) / line.size(), line)}[kind]);
    });
    shape.back() = 1;
    trial.Check({"", ReduceOp{static_cast<ReduceKind>(kind)}, {input}, trial.Output(shape, order)}, expected,
                2e-6);
  });
}

TEST(SoftmaxStep, MatchesTheDefinitionForLargeLogits) {
  ForEachSeed(50, [](Random& random) {
    const Shape shape = RandomShape(random);
    const AxisOrder order = ContiguousOrder(random, shape);
    StepTrial trial(random);
    const float spread = random.Pick({3.0F, 200.0F});
    Tensor logits = random.Floats(shape, spread, random.Pick({0.0F, -1e4F, 1e4F}));
    if (shape.back() > 1) logits.values<float>()[0] = -kInfinity;  // As attention masks do.
    const View input = trial.Input(logits, order);
    std::vector<double> expected = trial.Read(input);
    ForEachLine(expected, shape.back(), [](std::span<double> line) {
      const double peak = std::ranges::max(line);
      for (double& value : line) value = std::exp(value - peak);
      const double total = SumOf(line);
      for (double& value : line) value /= total;
    });
    trial.Check({"", SoftmaxOp{}, {input}, trial.Output(shape, order)}, expected, 2e-6);
  });
}

TEST(NormalizeStep, MatchesTheDefinitionFarFromZero) {
  ForEachSeed(30, [](Random& random) {
    const Shape shape = RandomShape(random);
    const AxisOrder order = RowMajor(static_cast<int>(shape.size()));
    const NormalizeOp normalize = {0.1F, random.Floats({shape.back()}), random.Floats({shape.back()}),
                                   !random.OneIn(3)};
    StepTrial trial(random);
    const View input = trial.Input(random.Floats(shape, 3, 300), order);
    std::vector<double> expected = trial.Read(input);
    ForEachLine(expected, shape.back(), [&](std::span<double> line) {
      const double mean = normalize.centres ? SumOf(line) / line.size() : 0;
      const double variance = MeanSquareAround(mean, line);
      for (size_t i = 0; i < line.size(); ++i) {
        const double unit = (line[i] - mean) / std::sqrt(variance + normalize.epsilon);
        line[i] = (unit * normalize.scale.values<float>()[i]) + normalize.shift.values<float>()[i];
      }
    });
    trial.Check({"", normalize, {input}, trial.Output(shape, order)}, expected, 2e-4);
  });
}

}  // namespace
}  // namespace assay
