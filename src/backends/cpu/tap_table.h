// The table of pointers through which Multiply reads a convolution's input in place.
//
// A segment is one tap's channels. Where pixels are few channels wide and adjacent, as in a model's first
// layer, a segment is a whole row of taps instead, and those that cross the border are patched copies.
#pragma once

#include <vector>

#include "backends/cpu/conv_parts.h"

namespace assay {

class TapTable {
 public:
  explicit TapTable(const ConvPart& part);

  int segments() const { return merges_rows_ ? part_.window.y.size : part_.window.Taps(); }
  int depth() const { return static_cast<int>(zeros_.size()); }

  int64_t ScratchSize(int64_t pixels) const;
  // Returns the table for `pixels` output pixels, from number `first`, counted through the whole batch.
  const float* const* Build(const Workspace& workspace, int64_t first, int64_t pixels, float* scratch) const;

 private:
  // Adjacent output pixels, and one input row that they read.
  struct Strip {
    ImageView<const float> input;
    int row = 0;
    int first_x = 0;
    int count = 0;
  };

  void PointAtTap(const Strip& strip, int tap, const float** entries) const;
  void PointAtRows(const Strip& strip, const float** entries, float*& patches) const;

  ConvPart part_;
  bool merges_rows_;
  std::vector<float> zeros_;
};

}  // namespace assay
