// Running one step on every target and thread count, in memory that shows each stray access.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backends/cpu/routine.h"
#include "support/random.h"

namespace assay {

// Calls `body` with each of the machine's instruction sets forced in turn.
void ForEachTarget(const std::function<void()>& body);

// The textbook definition.
double Activate(const Activation& activation, double x);
// One of each kind, with ordinary parameters.
std::vector<Activation> EveryActivation();

class StepTrial {
 public:
  using Maker = std::function<Routine(const Step&, const Machine&, WeightCache&)>;

  explicit StepTrial(Random& random) : random_(random) {}

  // Both are dense in that order, or a slice of something larger. All around a float input is NaN. With
  // `quant`, the values are uint8.
  View Input(const Tensor& values, const AxisOrder& order, std::optional<QuantParams> quant = {});
  View Output(const Shape& shape, const AxisOrder& order, std::optional<QuantParams> quant = {});

  // The real numbers that the view holds, row-major.
  std::vector<double> Read(const View& view) const;

  // The tolerance is a share of the expected peak, beyond an 8-bit output's rounding. Nothing but the step's
  // output may change.
  void Check(const Step& step, const std::vector<double>& expected, double tolerance,
             const Maker& make = MakeRoutine) const;

 private:
  View Allocate(const Shape& shape, const AxisOrder& order, float fill, std::optional<QuantParams> quant);

  Random& random_;
  std::vector<Tensor> buffers_;
};

}  // namespace assay
