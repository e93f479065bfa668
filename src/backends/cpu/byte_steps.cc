// The steps other than layers that work on 8-bit tensors directly.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "backends/cpu/converted_operands.h"
#include "base/format.h"
#include "kernels/bytes.h"
#include "kernels/convert.h"

namespace assay {
namespace {

using ByteTable = std::array<uint8_t, 256>;

ByteTable RescalingTable(QuantParams from, QuantParams to) {
  ByteTable table{};
  std::iota(table.begin(), table.end(), 0);
  std::array<float, 256> values{};
  DequantizeRows(from, {1, 256}, {table.data()}, {values.data()});
  QuantizeRows(to, {1, 256}, {values.data()}, {table.data()});
  return table;
}

Routine MakeLookUp(std::string description, const ByteTable& table, const Step& step, int threads) {
  return {.description = std::move(description),
          .run = ByBlocks(Blocks(Coalesced({step.output, step.inputs[0]}), Cut::kAnywhere, threads),
                          [table](const Block& block) {
                            LookUpBytes(table, block.extent, block.Input<uint8_t>(1),
                                        block.Output<uint8_t>(0));
                          }),
          .type = "int8"};
}

// A transposition is left to the float kernel.
std::optional<Routine> MakeByteCopy(const Step& step, int threads) {
  const View& from = step.inputs[0];
  const View& to = step.output;
  const std::vector<View> views = Coalesced({to, from});
  const std::vector<int64_t>& strides = views[1].layout.strides;
  if (strides.back() != 1 && std::ranges::count(strides, 1) > 0) return std::nullopt;
  if (!from.quant || !to.quant) {
    return Routine{.description = to.quant ? "Quantize" : "Dequantize",
                   .run = std::bind_front(&Conversion::Run, Conversion(from, to, threads))};
  }
  if (from.quant != to.quant)
    return MakeLookUp("Rescale", RescalingTable(*from.quant, *to.quant), step, threads);
  return Routine{.description = "Copy",
                 .run = ByBlocks(Blocks(views, Cut::kAnywhere, threads),
                                 [](const Block& block) {
                                   CopyBytes(block.extent, block.Input<uint8_t>(1), block.Output<uint8_t>(0));
                                 }),
                 .type = "int8"};
}

bool IsNearest(const ResizeOp& resize) {
  const auto takes_one = [](const ResizeTap& tap) { return tap.weight == 0; };
  return std::ranges::all_of(resize.rows, takes_one) && std::ranges::all_of(resize.columns, takes_one);
}

}  // namespace

std::optional<Routine> MakeByteRoutine(const Step& step, const Machine& machine) {
  if (std::holds_alternative<CopyOp>(step.operation)) return MakeByteCopy(step, machine.threads);
  if (const auto* lookup = std::get_if<TableOp>(&step.operation)) {
    ByteTable table{};
    std::ranges::copy(lookup->table.values<uint8_t>(), table.begin());
    return MakeLookUp("Table", table, step, machine.threads);
  }
  if (step.inputs[0].quant != step.output.quant) return std::nullopt;
  if (const auto* pool = std::get_if<PoolOp>(&step.operation);
      pool != nullptr && pool->kind == PoolKind::kMax) {
    return Routine{.description = Format("MaxPool {}x{}", pool->window.y.size, pool->window.x.size),
                   .run = ByRows<uint8_t>(step,
                                          [pool](const auto& input, int y, const auto& output) {
                                            MaxPoolBytes(pool->window, input, y, output);
                                          }),
                   .type = "int8"};
  }
  const auto* resize = std::get_if<ResizeOp>(&step.operation);
  if (resize == nullptr || !IsNearest(*resize)) return std::nullopt;
  const auto copy_row = [resize](const auto& input, int y, const auto& output) {
    for (int x = 0; x < output.width; ++x)
      std::memcpy(output.At(y, x), input.At(resize->rows[y].low, resize->columns[x].low), output.channels);
  };
  return Routine{.description = "Resize", .run = ByRows<uint8_t>(step, copy_row), .type = "int8"};
}

}  // namespace assay
