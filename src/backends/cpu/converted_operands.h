// Running a routine on operands of another type than the plan's, by way of copies in scratch memory.
//
// So every float kernel serves 8-bit tensors too, and tuning times it with its conversions.
#pragma once

#include "backends/cpu/blocks.h"

namespace assay {

bool HasByteOperand(const Step& step);

// Copies between two views of one shape, of which one is float and the other 8-bit.
class Conversion {
 public:
  Conversion(const View& from, const View& to, int threads);

  void Run(const Workspace& workspace) const;

 private:
  View from_;
  View to_;
  Blocks blocks_;
};

// Gets the step with its converted operands, which lives as long as the routine.
using RoutineMaker = std::function<Routine(Step&)>;

Routine WithFloatOperands(const Step& step, const Machine& machine, const RoutineMaker& make);

// The step's first input is float. It is quantised by its own range in each run, as DynamicQuantizeLinear
// does, so `make` sees it with kMeasuredQuant.
Routine WithMeasuredInput(const Step& step, const Machine& machine, const RoutineMaker& make);

}  // namespace assay
