#include "verify/html.h"

#include <cstdint>

#include "base/error.h"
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
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string bytes = EncodeJpeg(picture);
  std::string address = "data:image/jpeg;base64,";
  for (size_t i = 0; i < bytes.size(); i += 3) {
    uint32_t group = 0;
    for (size_t j = i; j < i + 3; ++j)
      group = (group << 8) | (j < bytes.size() ? static_cast<uint8_t>(bytes[j]) : 0);
    for (size_t digit = 0; digit < 4; ++digit)
      address += i + digit <= bytes.size() ? kDigits[(group >> (18 - (6 * digit))) & 63] : '=';
  }
  return address;
}

}  // namespace assay
