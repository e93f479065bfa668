// Packs any integer weights into the narrow runs that MultiplyInt8 needs without VNNI.
//
// Weights that Assay quantised are narrow as they lie. In other tools' files most are small and a few are
// not. A run's two words may come from anywhere, so a word that does not go with its neighbour is paired with
// another. What still does not fit comes again, as a word of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace assay {

// `weights` is [width][depth]. Appends at least one run to `packed`, and returns the offset of each word.
std::vector<int32_t> PackNarrowRuns(std::span<const int16_t> weights, int64_t width,
                                    std::vector<std::byte>& packed);

}  // namespace assay
