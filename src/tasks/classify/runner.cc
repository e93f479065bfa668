#include "tasks/classify/runner.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// A head of one logit is often squeezed to [batch].
int64_t ClassCount(const Shape& shape) {
  int64_t classes = 1;
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (shape[axis] == kOpen) return kOpen;
    classes *= shape[axis];
  }
  return classes;
}

}  // namespace

void CheckClassifierShape(const Recipe& recipe, const TensorInfo& output) {
  const Shape& shape = output.shape;
  const auto is_long = [](int64_t length) { return length != 1; };
  if (shape.empty() || ClassCount(shape) == 0 || std::count_if(shape.begin() + 1, shape.end(), is_long) > 1) {
    ThrowInvalid("output '{}' is {}, but a classifier gives [batch, classes]; is the task right?",
                 output.name, ToString(shape));
  }
  if (ClassCount(shape) == 1 && recipe.labels.size() == 2) return;
  RequireLabelCount(recipe, output, ClassCount(shape));
}

std::vector<ClassScore> DecodeClasses(const Recipe& bound, const Tensor& scores, int top) {
  const std::span<const float> raw = scores.values<float>();
  std::vector<float> probabilities(raw.begin(), raw.end());
  ToProbabilities(bound.outputs.begin()->second, probabilities);
  if (raw.size() == 1 && bound.labels.size() == 2) probabilities = {1 - probabilities[0], probabilities[0]};

  // Logits still tell classes apart where their probabilities have rounded to the same 0 or 1.
  const std::span<const float> keys = raw.size() == probabilities.size() ? raw : probabilities;
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const ptrdiff_t count =
      top == kAllClasses ? std::ssize(order) : std::min<ptrdiff_t>(top, std::ssize(order));
  std::partial_sort(order.begin(), order.begin() + count, order.end(),
                    [&](int a, int b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });

  std::vector<ClassScore> classes;
  for (const int index : std::span(order).first(count)) {
    classes.push_back({.index = index, .label = LabelOf(bound.labels, index), .score = probabilities[index]});
  }
  return classes;
}

std::optional<std::string> CheckClassifierValues(const Recipe& bound, const Tensor& scores) {
  const auto& [name, output] = *bound.outputs.begin();
  return CheckClassScores(name, output, scores.values<float>(), ClassCount(scores.shape()));
}

}  // namespace assay
