// Text as pixels, through FreeType.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "assay/picture.h"

namespace assay {

// Returns the font that labels are drawn in. It is part of the library, so drawing needs no file.
std::span<const unsigned char> FontFile();

// One font serves one thread at a time.
class Font {
 public:
  explicit Font(int pixel_size);
  ~Font();

  int line_height() const;

  // One line as a grey picture of how much ink covers each pixel, cut off at `most_width`. A character
  // that the font lacks, or that is not UTF-8, shows as a placeholder.
  Picture Render(std::string_view text, int most_width);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay
