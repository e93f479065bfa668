// Writing a page in which text from a model or a user stays text.
#pragma once

#include <string>
#include <string_view>

#include "assay/picture.h"

namespace assay {

// Safe between tags and in a quoted attribute.
std::string EscapeHtml(std::string_view text);

// A data: address with the picture as JPEG.
std::string EmbedPicture(PictureView picture);

}  // namespace assay
