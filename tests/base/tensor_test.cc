#include <hwy/targets.h>

#include <cmath>
#include <numeric>

#include "support/tensors.h"
#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;

template <typename Body>
void OnEveryTarget(const Body& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Tensor, EveryHalfSurvivesTheRoundTrip) {
  std::vector<uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const Tensor halves = Tensor::Borrow(DataType::kFloat16, {1 << 16}, bits.data());
  OnEveryTarget([&] {
    const Tensor floats = halves.As(DataType::kFloat32);
    EXPECT_EQ(floats.values<float>()[1], 0x1p-24F);
    EXPECT_EQ(floats.values<float>()[0xC000], -2);
    EXPECT_EQ(floats.values<float>()[0x7C00], INFINITY);
    EXPECT_TRUE(std::isnan(floats.values<float>()[0x7E00]));
    EXPECT_TRUE(IsClose(floats.As(DataType::kFloat16), halves, 0));
  });
}

TEST(Tensor, HalvesRoundToEvenAndOverflowToInfinity) {
  const std::vector<std::pair<float, float>> cases = {{2049, 2048},        {2051, 2052},       {65519, 65504},
                                                      {65520, INFINITY},   {-1e9F, -INFINITY}, {0x1p-25F, 0},
                                                      {0x3p-25F, 0x1p-23F}};
  OnEveryTarget([&] {
    for (const auto& [value, rounded] : cases) {
      const Tensor floats = Tensor::From({19}, std::vector(19, value));  // Whole vectors, and a rest.
      EXPECT_EQ(FloatsOf(floats.As(DataType::kFloat16)), std::vector(19, rounded)) << value;
    }
  });
}

TEST(Tensor, FloatsSaturateAtAnIntegersLimits) {
  const Tensor floats = Tensor::From<float>({4}, {-5, 7.9F, 300, NAN});
  EXPECT_THAT(FloatsOf(floats.As(DataType::kUint8)), ElementsAre(0, 7, 255, 0));
}

TEST(Tensor, RowsShareElementsAndACloneDoesNot) {
  Tensor tensor = Tensor::From<float>({2, 2}, {1, 2, 3, 4});
  const Tensor row = tensor.Rows(1, 1);
  const Tensor clone = row.Clone();
  tensor.values<float>()[2] = 9;
  EXPECT_THAT(FloatsOf(row), ElementsAre(9, 4));
  EXPECT_THAT(FloatsOf(clone), ElementsAre(3, 4));
}

TEST(Tensor, RefusesWhatDoesNotFit) {
  const Tensor tensor(DataType::kFloat32, {2, 2});
  EXPECT_ERROR(tensor.values<int32_t>(), "holds float32, not int32");
  EXPECT_ERROR(tensor.Reshaped({3}), "cannot reshape [2, 2] to [3]");
  EXPECT_ERROR(tensor.Rows(1, 2), "has no rows 1 to 2");
  EXPECT_ERROR(ElementCount({1 << 30, 1 << 30, 1 << 30}), "too large");
}

}  // namespace
}  // namespace assay
