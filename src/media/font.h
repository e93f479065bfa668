// Text as pixels, through FreeType.
#pragma once

#include <memory>
#include <string_view>

#include "assay/picture.h"

struct FT_LibraryRec_;
struct FT_FaceRec_;

namespace assay {

// One font serves one thread at a time.
class Font {
 public:
  explicit Font(int pixel_size);

  int line_height() const;

  // One line as a grey picture of how much ink covers each pixel, cut off at `most_width`. A character
  // that the font lacks, or that is not UTF-8, shows as a placeholder.
  Picture Render(std::string_view text, int most_width);

 private:
  std::unique_ptr<FT_LibraryRec_, int (*)(FT_LibraryRec_*)> library_;
  FT_FaceRec_* face_ = nullptr;  // The library owns it.
};

}  // namespace assay
