// The matmul kernels for INT8 and BF16 on Intel's AMX tiles.
//
// They have not yet run on a processor. The tests run the same loops over a software model of the
// instructions.
#pragma once

#include "kernels/run_matmul.h"

namespace assay {

inline constexpr int kAmxRows = 16;
inline constexpr int kAmxColumns = 16;
inline constexpr int kAmxRunBytes = 64;

// Whether tiles can be used. The first call asks Linux for permission. ASSAY_NO_AMX=1 says no.
bool HasAmx();
// For tests: makes HasAmx true, with the software model in the processor's place.
void UseAmxModel(bool uses_model);

// This thread's tiles, set up for as long as the object lives.
class AmxTiles {
 public:
  AmxTiles();
  AmxTiles(const AmxTiles&) = delete;
  AmxTiles& operator=(const AmxTiles&) = delete;
  ~AmxTiles();

  // A run has kAmxRunBytes and one offset, and the panel is one or two tiles wide. The rows are evenly
  // spaced, and their number is a multiple of kAmxRows.
  void MultiplyInt8(const RunMatmul& matmul) const;
  void MultiplyBf16(const RunMatmul& matmul) const;

 private:
  bool is_model_;
};

}  // namespace assay
