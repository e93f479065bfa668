// Cutting a matrix's columns into the panels that Multiply reads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "kernels/target.h"

namespace assay {

// The panels are as nearly equal as whole vectors allow, and lie one after another.
class Panels {
 public:
  Panels(int columns, const VectorUnit& unit)
      : columns_(columns),
        padded_(RoundUp(columns, unit.lanes)),
        width_(RoundUp(DivideUp(columns, DivideUp(columns, unit.panel)), unit.lanes)) {}

  int count() const { return DivideUp(columns_, width_); }
  int padded_columns() const { return padded_; }

  int First(int panel) const { return panel * width_; }
  int Columns(int panel) const { return std::min(width_, columns_ - First(panel)); }
  // Returns the number of floats in one row of the panel, padding included.
  int Width(int panel) const { return std::min(width_, padded_ - First(panel)); }
  // Returns the panel's offset in a packed matrix of `depth` rows.
  int64_t Offset(int panel, int64_t depth) const { return First(panel) * depth; }

 private:
  int columns_;
  int padded_;
  int width_;
};

}  // namespace assay
