// Where an operand lies: in a session's block of device memory, or in memory of its own.
#pragma once

#include <algorithm>

#include "backends/cuda/operand.h"
#include "base/layout.h"

namespace assay::cuda {

struct Place {
  char* constant = nullptr;  // Null for an operand in the block.
  int64_t start = 0;         // In bytes.
  bool half = false;
  Layout layout;

  int64_t ElementBytes() const { return half ? 2 : 4; }
  int64_t FirstByte() const { return start + (layout.offset * ElementBytes()); }
  char* Address(char* block) const { return (constant == nullptr ? block : constant) + FirstByte(); }
  Place With(Layout other) const { return {constant, start, half, std::move(other)}; }

  Operand In(char* block) const {
    Operand operand = {Address(block), half};
    std::ranges::copy(layout.strides, operand.strides);
    return operand;
  }
};

}  // namespace assay::cuda
