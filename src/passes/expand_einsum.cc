// An Einsum is contracted from left to right, each pair of operands by one MatMul.
#include <algorithm>
#include <set>

#include "graph/einsum.h"
#include "passes/node_writer.h"

namespace assay {
namespace {

struct Term {
  ValueId value = kNoValue;
  std::string labels;
};

// Returns the labels that are, or that are not, among `others`.
std::string Filtered(std::string labels, const std::string& others, bool among) {
  std::erase_if(labels, [&](char label) { return (others.find(label) != std::string::npos) != among; });
  return labels;
}

Shape LengthsOf(const NodeWriter& writer, const Term& term, const std::string& labels) {
  Shape lengths;
  for (const char label : labels) lengths.push_back(writer.ShapeOf(term.value)[term.labels.find(label)]);
  return lengths;
}

ValueId InOrder(NodeWriter& writer, const Term& term, const std::string& labels) {
  AxisOrder order;
  for (const char label : labels) order.push_back(static_cast<int>(term.labels.find(label)));
  return writer.Transpose(term.value, order);
}

Term SummedTo(NodeWriter& writer, const Term& term, const std::string& needed) {
  const std::string kept = Filtered(term.labels, needed, true);
  if (kept == term.labels) return term;
  std::vector<int64_t> axes;
  for (const char label : Filtered(term.labels, needed, false))
    axes.push_back(static_cast<int64_t>(term.labels.find(label)));
  return {writer.Add("ReduceSum", {term.value}, LengthsOf(writer, term, kept), {{"axes", axes}}), kept};
}

// Returns the term as [batch..., rows, columns].
ValueId AsMatrices(NodeWriter& writer, const Term& term, const std::string& batch, const std::string& rows,
                   const std::string& columns) {
  Shape shape = LengthsOf(writer, term, batch);
  shape.push_back(ElementCount(LengthsOf(writer, term, rows)));
  shape.push_back(ElementCount(LengthsOf(writer, term, columns)));
  return writer.Reshape(InOrder(writer, term, batch + rows + columns), shape);
}

// `needed` has the labels of the output and of the later operands.
std::optional<Term> Contracted(NodeWriter& writer, Term left, Term right, const std::string& needed) {
  if (writer.graph().ConstantOf(left.value) != nullptr) std::swap(left, right);  // Weights go on the right.
  left = SummedTo(writer, left, needed + right.labels);
  right = SummedTo(writer, right, needed + left.labels);
  const std::string shared = Filtered(left.labels, right.labels, true);
  const std::string batch = Filtered(shared, needed, true);
  const std::string depth = Filtered(shared, needed, false);
  const std::string rows = Filtered(left.labels, shared, false);
  const std::string columns = Filtered(right.labels, shared, false);
  if (LengthsOf(writer, left, depth) != LengthsOf(writer, right, depth)) return std::nullopt;

  const ValueId a = AsMatrices(writer, left, batch, rows, depth);
  const ValueId product = writer.MatMul(a, AsMatrices(writer, right, batch, depth, columns));
  Shape shape = writer.ShapeOf(product);
  shape.resize(batch.size());
  std::ranges::copy(LengthsOf(writer, left, rows), std::back_inserter(shape));
  std::ranges::copy(LengthsOf(writer, right, columns), std::back_inserter(shape));
  return Term{writer.Reshape(product, shape), batch + rows + columns};
}

}  // namespace

ValueId ExpandEinsum(NodeWriter& writer, const Node& node) {
  const std::optional<Equation> equation = EquationOf(writer.graph(), node);
  const auto takes_diagonal = [](const std::string& labels) {
    return std::set(labels.begin(), labels.end()).size() < labels.size();
  };
  if (!equation || std::ranges::any_of(equation->inputs, takes_diagonal) || takes_diagonal(equation->output))
    return kNoValue;
  Term result = {node.inputs[0], equation->inputs[0]};
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    std::string needed = equation->output;
    for (size_t later = i + 1; later < node.inputs.size(); ++later) needed += equation->inputs[later];
    const std::optional<Term> product =
        Contracted(writer, result, {node.inputs[i], equation->inputs[i]}, needed);
    if (!product) return kNoValue;
    result = *product;
  }
  return InOrder(writer, SummedTo(writer, result, equation->output), equation->output);
}

}  // namespace assay
