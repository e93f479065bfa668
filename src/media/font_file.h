// The font that labels are drawn in. It is part of the library, so drawing needs no file.
#pragma once

#include <span>

namespace assay {

std::span<const unsigned char> FontFile();

}  // namespace assay
