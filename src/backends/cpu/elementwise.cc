// Steps that work element by element. They take 8-bit operands in pieces that stay in the nearest cache.
#include <algorithm>

#include "backends/cpu/converted_operands.h"
#include "base/format.h"
#include "kernels/convert.h"
#include "kernels/elementwise.h"

namespace assay {
namespace {

// The result comes first, then the inputs.
using OperandQuants = std::vector<std::optional<QuantParams>>;

void ApplyInFloats(const Operation& operation, const Block& block) {
  if (const auto* unary = std::get_if<UnaryOp>(&operation))
    return ApplyEpilogue({unary->activation}, block.extent, block.Input(1), {}, block.Output(0));
  if (const auto* binary = std::get_if<BinaryOp>(&operation))
    return ApplyBinary(binary->kind, block.extent, block.Input(1), block.Input(2), block.Output(0));
  const auto [kind, activation] = std::get<TernaryOp>(operation);
  ApplyTernary(kind, block.extent, {block.Input(1), block.Input(2), block.Input(3)}, BoundsOf(activation),
               block.Output(0));
  if (activation.kind != Activation::kClamp && activation.kind != Activation::kNone)
    ApplyEpilogue({activation}, block.extent, block.Input(0), {}, block.Output(0));
}

void ApplyInPieces(const Operation& operation, const OperandQuants& quants, const Block& block) {
  constexpr int64_t kPieceSize = 1024;
  alignas(64) std::array<std::array<float, kPieceSize>, 4>
      floats;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const int64_t columns = std::min(block.extent.columns, kPieceSize);
  const int64_t rows = kPieceSize / columns;
  for (int64_t row = 0; row < block.extent.rows; row += rows) {
    for (int64_t column = 0; column < block.extent.columns; column += columns) {
      Block stored = {
          {std::min(rows, block.extent.rows - row), std::min(columns, block.extent.columns - column)},
          block.operands};
      Block piece = stored;
      for (size_t i = 0; i < quants.size(); ++i) {
        MatrixView<std::byte>& operand = stored.operands[i];
        operand.data += ((row * operand.row_stride) + (column * operand.column_stride)) * (quants[i] ? 1 : 4);
        piece.operands[i] = operand;
        if (!quants[i]) continue;
        const bool repeats = i > 0 && operand.column_stride == 0;
        const Extent extent = {piece.extent.rows, repeats ? 1 : piece.extent.columns};
        piece.operands[i] = {reinterpret_cast<std::byte*>(floats[i].data()), extent.columns, repeats ? 0 : 1};
        if (i > 0) DequantizeRows(*quants[i], extent, stored.Input<uint8_t>(i), piece.Output(i));
      }
      ApplyInFloats(operation, piece);
      if (quants[0]) QuantizeRows(*quants[0], piece.extent, piece.Input(0), stored.Output<uint8_t>(0));
    }
  }
}

std::string DescribeElementwise(const Operation& operation) {
  static constexpr std::array kNames = {"Add",   "Sub",   "Mul",      "Div",  "Min",        "Max",
                                        "PRelu", "Equal", "NotEqual", "Less", "LessOrEqual"};
  if (const auto* unary = std::get_if<UnaryOp>(&operation))
    return Format("Activation {}", NameOf(unary->activation));
  if (const auto* binary = std::get_if<BinaryOp>(&operation))
    return kNames.at(static_cast<size_t>(binary->kind));
  const auto [kind, activation] = std::get<TernaryOp>(operation);
  const std::string name = kind == TernaryKind::kSelect ? "Where" : "MulAdd";
  return activation.kind == Activation::kNone ? name : Format("{} +{}", name, NameOf(activation));
}

}  // namespace

bool IsElementwise(const Step& step) {
  return std::holds_alternative<UnaryOp>(step.operation) ||
         std::holds_alternative<BinaryOp>(step.operation) ||
         std::holds_alternative<TernaryOp>(step.operation);
}

Routine MakeElementwise(const Step& step, const Machine& machine) {
  std::vector<View> views = step.inputs;
  views.insert(views.begin(), step.output);
  OperandQuants quants;
  for (const View& view : views) quants.push_back(view.quant);
  const auto apply = [&operation = step.operation, quants,
                      has_bytes = HasByteOperand(step)](const Block& block) {
    has_bytes ? ApplyInPieces(operation, quants, block) : ApplyInFloats(operation, block);
  };
  return {.description = DescribeElementwise(step.operation),
          .run = ByBlocks(Blocks(Coalesced(views), Cut::kAnywhere, machine.threads), apply)};
}

}  // namespace assay
