#include "graph/einsum.h"

#include <algorithm>
#include <sstream>

namespace assay {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kDigits = "0123456789";

bool IsLetter(char label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); }

std::optional<std::string> LabelsOf(std::string term, size_t rank) {
  const size_t dots = term.find(kEllipsis);
  if (dots != std::string::npos) term.erase(dots, kEllipsis.size());
  if (!std::ranges::all_of(term, IsLetter) || term.size() > rank || rank - term.size() > kDigits.size())
    return std::nullopt;
  if (dots != std::string::npos) term.insert(dots, kDigits.substr(kDigits.size() - (rank - term.size())));
  return term.size() == rank ? std::optional(term) : std::nullopt;
}

}  // namespace

std::optional<Equation> EquationOf(const Graph& graph, const Node& node) {
  auto text = node.Get<std::string>("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::istringstream terms(text.substr(0, arrow) + ',');
  Equation equation;
  std::string all;
  for (std::string term; std::getline(terms, term, ',');) {
    const ValueId input = node.Input(equation.inputs.size());
    if (input == kNoValue || !graph.values[input].shape) return std::nullopt;
    const std::optional<std::string> labels = LabelsOf(term, graph.values[input].shape.value().size());
    if (!labels) return std::nullopt;
    all += equation.inputs.emplace_back(*labels);
  }
  if (equation.inputs.size() != node.inputs.size()) return std::nullopt;

  // Without an arrow, the output has the ellipsis, then in alphabetical order each letter that occurs once.
  std::ranges::sort(all);
  for (const char label : all) {
    if (IsLetter(label) ? std::ranges::count(all, label) == 1 : !equation.output.ends_with(label))
      equation.output += label;
  }
  if (arrow == std::string::npos) return equation;
  const std::string term = text.substr(arrow + 2);
  const size_t unnamed = term.find(kEllipsis) == std::string::npos
                             ? 0
                             : equation.output.size() - std::ranges::count_if(equation.output, IsLetter);
  const std::optional<std::string> labels = LabelsOf(term, std::ranges::count_if(term, IsLetter) + unnamed);
  if (!labels || labels->find_first_not_of(all) != std::string::npos) return std::nullopt;
  equation.output = *labels;
  return equation;
}

}  // namespace assay
