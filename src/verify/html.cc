#include "verify/report.h"

#include <cstdint>

#include "base/error.h"
#include "graph/onnx.h"
#include "media/codecs.h"

namespace assay {

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? Format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string EmbedPicture(PictureView picture) {
  return "data:image/jpeg;base64," + ToBase64(EncodeJpeg(picture));
}

}  // namespace assay
