// What Assay's reports share: each is one self-contained page, in which text from a model or a user stays
// text.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "assay/picture.h"

namespace assay {

// Returns a page up to its <title>, with `style` after the common rules. It forbids scripts and requests.
std::string PageStart(std::string_view style);

// Safe between tags and in a quoted attribute.
std::string EscapeHtml(std::string_view text);

// A data: address with the picture as JPEG.
std::string EmbedPicture(PictureView picture);

// Throws unless the file can be written, and is absent, empty, or one of our reports.
void RequireReplaceableByReport(const std::filesystem::path& file);

}  // namespace assay
