#include "backends/cpu/step_trial.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "base/difference.h"
#include "support/tensors.h"

namespace assay {
namespace {

constexpr int64_t kGuardSize = 65;  // Odd, so that no view is aligned.
constexpr float kGuard = -12345;
constexpr float kByteGuard = 0xA5;

Tensor Filled(int64_t count, float value) {
  Tensor tensor = Tensor::Uninitialized(DataType::kFloat32, {count});
  std::ranges::fill(tensor.values<float>(), value);
  return tensor;
}

bool HaveSameBytes(const Tensor& a, const Tensor& b) {
  return std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

Tensor RealValues(const Tensor& buffer, const View& view) {
  Tensor values = Materialize(buffer, view.layout).As(DataType::kFloat32);
  if (!view.quant) return values;
  for (float& value : values.values<float>())
    value = (value - static_cast<float>(view.quant->zero)) * view.quant->scale;
  return values;
}

// Returns the expected value in place of each actual one that is the nearest that 8 bits can hold.
Tensor WithoutRounding(Tensor actual, const Tensor& expected, QuantParams quant, double tolerance) {
  const double slack = (quant.scale * 0.501) + (tolerance * PeakOf(expected));
  for (int64_t i = 0; float& value : actual.values<float>()) {
    const float right = expected.values<float>()[i++];
    const auto low = static_cast<float>(-quant.zero) * quant.scale;
    if (std::abs(value - std::clamp(right, low, low + (255 * quant.scale))) <= slack) value = right;
  }
  return actual;
}

void RunRoutine(const Routine& routine, int threads, std::vector<Tensor>& buffers) {
  Tensor scratch = Filled(routine.scratch_size + kGuardSize, NAN);
  const std::span<float> guard = scratch.values<float>().last(kGuardSize);
  std::ranges::fill(guard, kGuard);
  std::vector<std::byte*> addresses;
  for (Tensor& buffer : buffers) addresses.push_back(buffer.bytes().data());

  ThreadPool pool(threads);
  Team team(pool);
  routine.run({team, addresses, scratch.values<float>().data()});
  EXPECT_EQ(std::ranges::count(guard, kGuard), kGuardSize) << "it wrote beyond its scratch";
}

}  // namespace

void ForEachTarget(const std::function<void()>& body) {
  // Only the low-precision kernels are compiled for VNNI and BF16, so those come as all the processor has.
  static const std::vector<int64_t> kTargets = [] {
    std::vector<int64_t> targets = AvailableTargets();
    if ((hwy::SupportedTargets() & HWY_AVX3_DL) != 0) targets.push_back(hwy::SupportedTargets());
    return targets;
  }();
  ASSERT_FALSE(kTargets.empty());
  for (const int64_t target : kTargets) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(CurrentVectorUnit().name);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

double Activate(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  const double softplus = x > 50 ? x : std::log1p(std::exp(x));
  switch (activation.kind) {
    case Activation::kNone:
      return x;
    case Activation::kClamp:
      return std::clamp(x, alpha, beta);
    case Activation::kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case Activation::kHardSigmoid:
      return std::clamp((alpha * x) + beta, 0.0, 1.0);
    case Activation::kHardSwish:
      return x * std::clamp((alpha * x) + beta, 0.0, 1.0);
    case Activation::kElu:
      return x < 0 ? alpha * std::expm1(x) : x;
    case Activation::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::kSilu:
      return x / (1 + std::exp(-x));
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kErf:
      return std::erf(x);
    case Activation::kGelu:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x))));
    case Activation::kSoftplus:
      return softplus;
    case Activation::kMish:
      return x * std::tanh(softplus);
    case Activation::kExp:
      return std::exp(x);
    case Activation::kSqrt:
      return std::sqrt(x);
    case Activation::kReciprocal:
      return 1 / x;
    case Activation::kAbs:
      return std::abs(x);
    case Activation::kNegate:
      return -x;
    case Activation::kLog:
      return std::log(x);
    case Activation::kSin:
      return std::sin(x);
    case Activation::kCos:
      return std::cos(x);
    case Activation::kFloor:
      return std::floor(x);
    case Activation::kCeil:
      return std::ceil(x);
    case Activation::kTruncate:
      return std::trunc(x);
    case Activation::kQuantize:
      return std::clamp(std::nearbyint(x / alpha), -beta, 255 - beta) * alpha;
    case Activation::kRound:
      return std::clamp(std::nearbyint(x), alpha, beta);
  }
  return NAN;
}

std::vector<Activation> EveryActivation() {
  std::vector<Activation> all;
  for (int kind = 0; kind <= Activation::kRound; ++kind) all.push_back({Activation::Kind(kind), 0.2F, 0.5F});
  all[Activation::kQuantize] = {Activation::kQuantize, 0.25F, 7};
  all[Activation::kRound] = {Activation::kRound, -128, kInfinity};
  all.push_back(kRelu);
  return all;
}

View StepTrial::Allocate(const Shape& shape, const AxisOrder& order, float fill,
                         std::optional<QuantParams> quant) {
  Shape whole = shape;
  for (int64_t& length : whole) length += random_.OneIn(4) ? random_.Between(1, 3) : 0;
  Layout layout = Layout::Dense(whole, order);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    layout = layout.Sliced(axis, random_.Between(0, whole[axis] - shape[axis]), shape[axis]);
  }
  layout.offset += kGuardSize;
  buffers_.push_back(Filled(ElementCount(whole) + (2 * kGuardSize), quant ? kByteGuard : fill)
                         .As(quant ? DataType::kUint8 : DataType::kFloat32));
  return {static_cast<int>(buffers_.size() - 1), layout, quant};
}

View StepTrial::Input(const Tensor& values, const AxisOrder& order, std::optional<QuantParams> quant) {
  View view = Allocate(values.shape(), order, NAN, quant);
  CopyElements(values, Layout::Dense(values.shape()), buffers_.back(), view.layout);
  return view;
}

View StepTrial::Output(const Shape& shape, const AxisOrder& order, std::optional<QuantParams> quant) {
  return Allocate(shape, order, kGuard, quant);
}

std::vector<double> StepTrial::Read(const View& view) const {
  const std::vector<float> values = FloatsOf(RealValues(buffers_[view.buffer], view));
  return {values.begin(), values.end()};
}

void StepTrial::Check(const Step& step, const std::vector<double>& expected, double tolerance,
                      const Maker& make) const {
  const Layout& place = step.output.layout;
  const Tensor wanted = Tensor::From(place.shape, expected).As(DataType::kFloat32);
  const Layout everywhere = Layout::Dense({}).BroadcastTo(place.shape);
  ForEachTarget([&] {
    WeightCache weights;
    for (int threads = 1; threads <= 3 && !testing::Test::HasFailure(); ++threads) {
      const Routine routine = make(step, {.threads = threads}, weights);
      SCOPED_TRACE(testing::Message() << routine.description << " on " << threads << " threads");
      std::vector<Tensor> buffers;
      for (const Tensor& buffer : buffers_) buffers.push_back(buffer.Clone());
      Tensor& output = buffers[step.output.buffer];

      RunRoutine(routine, threads, buffers);
      const Tensor actual = RealValues(output, step.output);
      const std::optional<QuantParams>& quant = step.output.quant;
      EXPECT_TRUE(
          IsClose(quant ? WithoutRounding(actual, wanted, *quant, tolerance) : actual, wanted, tolerance));
      CopyElements(Filled(1, quant ? kByteGuard : kGuard).As(output.type()), everywhere, output, place);
      EXPECT_TRUE(std::ranges::equal(buffers, buffers_, HaveSameBytes)) << "it wrote outside its output";
    }
  });
}

}  // namespace assay
