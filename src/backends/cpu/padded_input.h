// A layer's input as the INT8 and BF16 kernels read it: in their type, with the padding filled in, so that
// each output reads whole rows of taps at fixed offsets. Most 1x1 layers read their input where it is.
#pragma once

#include "backends/cpu/run_weights.h"

namespace assay {

class PaddedInput {
 public:
  PaddedInput(const Step& step, const SumOrder& order);

  // In floats. The copy lies at the start of the scratch memory.
  int64_t scratch_size() const;
  void Fill(const Workspace& workspace) const;

  // Returns how far a byte of the SumOrder lies from the corner of its window.
  int32_t OffsetOf(int64_t byte) const;
  // Sets the corners of the windows of the output's pixels from `first` on.
  void FindWindows(const Workspace& workspace, int64_t first, std::span<const uint8_t*> corners) const;

 private:
  // One axis of the copy. A window of size 1 leaves out the pixels that its stride skips.
  struct Axis {
    Axis(const WindowAxis& axis, int64_t outputs);

    int skip;
    int stride;
    int64_t length;
  };

  int64_t lines() const { return step_.output.shape()[0] * down_.length; }
  void FillLine(const Workspace& workspace, int64_t line, int64_t first, int64_t end) const;

  const Step& step_;
  const Window& window_;
  SumOrder order_;
  Axis down_;
  Axis across_;
  bool is_in_place_;
  std::array<int64_t, 3> strides_{};  // In bytes: between samples, and between windows down and across.
};

}  // namespace assay
