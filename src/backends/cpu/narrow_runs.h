// Packs any integer weights into the narrow runs that MultiplyInt8 needs without VNNI.
//
// Most weights are small and a few are not. A run's words may come from anywhere, so each run is filled with
// the next words that fit it. What fits nowhere is split, and its rest comes again as a word of its own. So
// the sums are the same however long the runs are, and Assay's own weights always fit runs of two.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace assay {

// In both, `weights` is [width][depth].

// Returns the number of words in a run with which the kernel would take the least time.
int BestRunWords(std::span<const int16_t> weights, int64_t width);

// Appends at least one run to `packed`, and returns the offset of each word.
std::vector<int32_t> PackNarrowRuns(std::span<const int16_t> weights, int64_t width, int run_words,
                                    std::vector<std::byte>& packed);

}  // namespace assay
