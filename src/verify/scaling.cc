#include "verify/recipe_evidence.h"

#include <algorithm>
#include <numeric>

#include "graph/operands.h"
#include "preprocess/prepare.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// Pixels span 255, and anything normalised spans less than this.
constexpr double kNormalizedSpan = 20;

// The arithmetic with constants that a graph starts with, as (x - mean) * gain, averaged over the colours.
struct Head {
  double mean = 0;
  double gain = 1;
  std::string node;  // The first of them.
};

Head HeadOf(const Graph& graph, ValueId value) {
  Head head;
  for (auto readers = ReadersOf(graph, value); !readers.empty(); readers = ReadersOf(graph, value)) {
    // Colours are sometimes taken apart, and then all treated alike.
    const auto takes_part = [&](const Node* reader) {
      return IsView(graph, *reader) || reader->op == "Gather";
    };
    if (readers.size() > 1 && !std::ranges::all_of(readers, takes_part)) break;
    const Node& node = *readers[0];
    const bool is_first = node.inputs[0] == value;
    const Tensor* constant = graph.ConstantOf(node.Input(is_first ? 1 : 0));
    value = node.Output();
    if (KeepsValues(graph, node) || node.op == "Gather" || node.op == "Resize" || node.op == "Pad" ||
        node.op == "Clip" || node.op == "Concat")
      continue;
    const bool commutes = node.op == "Add" || node.op == "Mul";
    if (constant == nullptr || constant->size() == 0 || constant->size() > 3 ||
        (!commutes && (!is_first || (node.op != "Sub" && node.op != "Div"))))
      break;

    const Tensor numbers = constant->As(DataType::kFloat64);
    const double number = std::reduce(numbers.values<double>().begin(), numbers.values<double>().end()) /
                          static_cast<double>(numbers.size());
    if (node.op == "Add" || node.op == "Sub") head.mean += (node.op == "Sub" ? number : -number) / head.gain;
    if (node.op == "Mul" || node.op == "Div") head.gain *= node.op == "Mul" ? number : 1 / number;
    if (head.node.empty()) head.node = node.Describe();
  }
  return head;
}

Range RangeMadeBy(const PictureRecipe& recipe) {
  Range range;
  for (int channel = 0; channel < ChannelsOf(recipe); ++channel) {
    for (const int level : {0, 255}) range.Add(Normalize(level, recipe, channel));
  }
  return range;
}

std::optional<std::string> WrongUnit(const PictureRecipe& recipe) {
  const float white = 255 / recipe.divide_by;
  if (std::ranges::max(recipe.mean) > 4 * white) {
    return Format("its mean is in pixel levels, but comes after divide_by = {}: set divide_by = 1",
                  recipe.divide_by);
  }
  if (white > 100 && recipe.mean[0] > 0 && recipe.mean[0] < 1 && recipe.std[0] < 1) {
    return "its mean and std are fractions, but the pixels are not divided by 255: set divide_by = 255";
  }
  return std::nullopt;
}

std::optional<std::string> AgainstGraph(const Head& head, const PictureRecipe& recipe, Range made) {
  const bool is_raw = made.greatest - made.least > kNormalizedSpan;
  const bool wants_pixels = std::abs(head.gain) < 1 / kNormalizedSpan || head.mean > kNormalizedSpan;
  const bool wants_fractions =
      std::abs(head.gain) > 5 * kNormalizedSpan || (head.mean > 0.2 && head.mean < 0.8 && !wants_pixels);
  if (!is_raw && wants_pixels) {
    return Format(
        "pixels are scaled twice: the graph starts with {}, which takes 0 to 255, but the recipe gives it "
        "{:.3g} to {:.3g}.\n"
        "Set divide_by = 1, mean = 0 and std = 1",
        head.node, made.least, made.greatest);
  }
  if (is_raw && wants_fractions) {
    return Format(
        "pixels are never scaled: the graph starts with {}, which takes 0 to 1, but the recipe gives it "
        "{:.3g} to {:.3g}.\n"
        "Set divide_by = 255",
        head.node, made.least, made.greatest);
  }
  const double recipe_mean = recipe.mean[0] * recipe.divide_by / 255;
  if (recipe_mean > 0.2 && head.mean * recipe.divide_by / 255 > 0.2) {
    return Format(
        "pixels are normalised twice: the graph starts with {}, which takes off a mean, and so does the "
        "recipe.\n"
        "Set mean = 0 and std = 1",
        head.node);
  }
  return std::nullopt;
}

// Tensors given as samples were prepared by the user's own code.
std::optional<std::string> AgainstSamples(const Samples& samples, const std::string& input, Range made) {
  Range seen;
  for (const Sample& sample : samples.items) {
    const Range own = RangeOf(sample.inputs.at(input).As(DataType::kFloat32).values<float>());
    seen = {std::min(seen.least, own.least), std::max(seen.greatest, own.greatest)};
  }
  const float span = made.greatest - made.least;
  // Bell-shaped noise is a common stand-in for pictures, and reaches a few spans beyond them.
  const bool is_beyond = seen.greatest > made.greatest + (10 * span) || seen.least < made.least - (10 * span);
  const bool is_shrunk = seen.greatest > seen.least && seen.greatest - seen.least < span / 100;
  if (!is_beyond && !is_shrunk) return std::nullopt;
  return Format(
      "the samples run from {:.3g} to {:.3g}, but the recipe makes {:.3g} to {:.3g}: one of them is off, "
      "perhaps by a factor of 255",
      seen.least, seen.greatest, made.least, made.greatest);
}

}  // namespace

std::optional<std::string> FindScalingFault(const CheckContext& context, const std::string& input,
                                            const PictureRecipe& recipe) {
  if (auto fault = WrongUnit(recipe)) return fault;
  const Graph& graph = context.model.fixed;
  const Range made = RangeMadeBy(recipe);
  if (auto fault = AgainstGraph(HeadOf(graph, graph.Find(input)), recipe, made)) return fault;
  if (context.samples.generated || !context.samples.items[0].pictures.empty()) return std::nullopt;
  return AgainstSamples(context.samples, input, made);
}

}  // namespace assay
