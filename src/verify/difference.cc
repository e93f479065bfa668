#include "verify/difference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/element_type.h"
#include "graph/operands.h"

namespace assay {
namespace {

double ShareDiffering(const Tensor& expected, const Tensor& actual) {
  if (expected.shape() != actual.shape()) return kInfinity;
  const Tensor left = expected.As(DataType::kInt64);
  const Tensor right = actual.As(DataType::kInt64);
  const double count =
      std::inner_product(left.values<int64_t>().begin(), left.values<int64_t>().end(),
                         right.values<int64_t>().begin(), 0.0, std::plus(), std::not_equal_to());
  return count / static_cast<double>(std::max<int64_t>(1, left.size()));
}

// A detector's one output holds boxes too, whatever its recipe says of the scores.
bool HoldsProbabilities(const Subject& subject, const std::string& output, double peak) {
  const Node* source = SourceOf(subject.fixed, subject.fixed.Find(output));
  if (source != nullptr && (source->op == "Sigmoid" || source->op == "Softmax")) return true;
  if (!subject.recipe || !subject.recipe->outputs.contains(output) || peak > 1) return false;
  const OutputRecipe& recipe = subject.recipe->outputs.at(output);
  return recipe.values == Values::kProbabilities &&
         (subject.recipe->task != Task::kDetect || recipe.role == Role::kScores);
}

}  // namespace

double PeakOf(const Tensor& tensor) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  float peak = 0;
  for (const float value : floats.values<float>()) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  }
  return peak;
}

double LargestDifference(const Tensor& expected, const Tensor& actual) {
  if (expected.shape() != actual.shape()) return kInfinity;
  const Tensor left = expected.As(DataType::kFloat32);
  const Tensor right = actual.As(DataType::kFloat32);
  const float* other = right.values<float>().data();
  float largest = 0;
  for (const float value : left.values<float>()) {
    const float difference = value == *other ? 0 : std::abs(value - *other);  // Equal infinities agree.
    if (std::isnan(difference)) return kInfinity;
    largest = std::max(largest, difference);
    ++other;
  }
  return largest;
}

bool HasNan(const Tensor& tensor) {
  const Tensor floats = tensor.As(DataType::kFloat32);
  return std::ranges::any_of(floats.values<float>(), [](float value) { return std::isnan(value); });
}

OutputError ErrorOf(const Subject& subject, const std::string& output, std::span<const NamedTensors> expected,
                    std::span<const NamedTensors> actual) {
  double peak = 0;
  for (const NamedTensors& sample : expected) peak = std::max(peak, PeakOf(sample.at(output)));
  const bool is_float = IsFloat(expected.front().at(output).type());
  const bool is_plain = is_float && !HoldsProbabilities(subject, output, peak);
  OutputError worst = {.output = output, .allowed = is_plain ? 1e-4 : 1e-3};
  for (size_t i = 0; i < expected.size(); ++i) {
    double error =
        (is_float ? LargestDifference : ShareDiffering)(expected[i].at(output), actual[i].at(output));
    if (is_plain && peak > 0) error /= peak;
    if (error > worst.error) worst = {output, i, error, worst.allowed};
  }
  return worst;
}

const Node* SourceOf(const Graph& graph, ValueId value) {
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    if (std::ranges::count(node.outputs, value) == 0) continue;
    if (!IsView(graph, node) && node.op != "Cast") return &node;
    value = node.inputs[0];
  }
  return nullptr;
}

}  // namespace assay
