#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/step_trial.h"

namespace assay {
namespace {

struct Sizes {
  int64_t heads;
  int64_t queries;
  int64_t keys;
  int64_t key_size;
  int64_t value_size;
};

using Operands = std::vector<std::vector<double>>;

// `query` counts through all the heads.
std::vector<double> WeightsOf(const AttentionOp& attention, const Sizes& sizes, const Operands& operands,
                              int64_t query) {
  std::vector<double> scores(sizes.keys);
  for (int64_t key = 0; double& score : scores) {
    const double* row = &operands[1][((query / sizes.queries * sizes.keys) + key) * sizes.key_size];
    for (int64_t i = 0; i < sizes.key_size; ++i)
      score += attention.scale * operands[0][(query * sizes.key_size) + i] * row[i];
    for (size_t i = 3; const ScoreMask& mask : attention.masks) {
      const double value = operands[i++][(query * sizes.keys) + key];
      if (mask.kind == ScoreMask::kAdd) score += value;
      if (mask.kind == (value != 0 ? ScoreMask::kFillWhereTrue : ScoreMask::kFillWhereFalse))
        score = mask.fill;
    }
    ++key;
  }
  const double peak = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - peak);
  for (double& score : scores) score = attention.zeroes_nan && std::isnan(total) ? 0 : score / total;
  return scores;
}

void CheckAttention(StepTrial& trial, Random& random, const AttentionOp& attention, const Sizes& sizes,
                    const std::vector<Tensor>& tensors) {
  std::vector<View> inputs;
  Operands operands;
  for (const Tensor& tensor : tensors) {
    View& view = inputs.emplace_back(trial.Input(tensor, random.Permutation(3)));
    if (inputs.size() > 3 && random.OneIn(2)) view.layout.strides[random.Between(0, 1)] = 0;
    operands.push_back(trial.Read(view));
  }
  std::vector<double> expected(sizes.heads * sizes.queries * sizes.value_size);
  for (int64_t query = 0; query < sizes.heads * sizes.queries; ++query) {
    const double* value = &operands[2][query / sizes.queries * sizes.keys * sizes.value_size];
    for (const double weight : WeightsOf(attention, sizes, operands, query)) {
      for (int64_t i = 0; i < sizes.value_size; ++i)
        expected[(query * sizes.value_size) + i] += weight * *value++;
    }
  }
  const View output = trial.Output({sizes.heads, sizes.queries, sizes.value_size}, random.Permutation(3));
  trial.Check({"", attention, inputs, output}, expected, 2e-5);
}

TEST(AttentionStep, MatchesTheDefinitionForAnySizesStridesAndMasks) {
  ForEachSeed(60, [](Random& random) {
    const Sizes sizes = {random.Between(1, 3), random.Pick({1, 7, 17, 49, 70}),
                         random.Pick({1, 5, 49, 72, 150}), random.Pick({1, 8, 19}),
                         random.Pick({1, 7, 16, 21})};
    AttentionOp attention = {.scale = random.Pick({0.3F, 5.0F}), .zeroes_nan = random.OneIn(2)};
    std::vector<Tensor> tensors = {random.Floats({sizes.heads, sizes.queries, sizes.key_size}),
                                   random.Floats({sizes.heads, sizes.keys, sizes.key_size}),
                                   random.Floats({sizes.heads, sizes.keys, sizes.value_size})};
    if (random.OneIn(4)) tensors[0].values<float>()[0] = NAN;
    for (int masks = random.Between(0, 2); masks > 0; --masks) {
      const auto kind = static_cast<ScoreMask::Kind>(random.Between(0, 2));
      attention.masks.push_back({kind, random.Pick({-kInfinity, -kInfinity, -3.0F})});
      Tensor& mask = tensors.emplace_back(random.Floats({sizes.heads, sizes.queries, sizes.keys}));
      const float other = kind == ScoreMask::kAdd ? -kInfinity : 0;
      for (float& value : mask.values<float>()) value = random.OneIn(2) ? other : value;
    }
    StepTrial trial(random);
    CheckAttention(trial, random, attention, sizes, tensors);
  });
}

// The first block of keys is all masked, and its values would show through the least weight.
TEST(AttentionStep, AMaskedKeyHasNoWeightAtAll) {
  for (const float fill : {-kInfinity, std::numeric_limits<float>::lowest(), -1e4F}) {
    Random random(1);
    const Sizes sizes = {1, 9, 100, 4, 1};
    Tensor values = random.Floats({1, 100, 1});
    std::ranges::fill(values.values<float>().first(80), 1e36F);
    Tensor mask(DataType::kFloat32, {1, 9, 100});
    for (int64_t i = 0; i < mask.size(); ++i) mask.values<float>()[i] = i % 100 < 80 ? fill : 0;
    StepTrial trial(random);
    CheckAttention(trial, random, {.masks = {{ScoreMask::kAdd}}}, sizes,
                   {random.Floats({1, 9, 4}), random.Floats({1, 100, 4}), values, mask});
  }
}

}  // namespace
}  // namespace assay
