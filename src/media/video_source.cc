#include "media/ffmpeg.h"

#include <algorithm>
#include <array>

#include "assay/video.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"

namespace assay {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

bool IsAddress(const std::string& source) {
  constexpr std::array kSchemes = {"rtsp://"sv,  "rtsps://"sv, "rtmp://"sv, "rtmps://"sv, "http://"sv,
                                   "https://"sv, "srt://"sv,   "udp://"sv,  "tcp://"sv,   "rtp://"sv};
  return std::ranges::any_of(kSchemes, [&](std::string_view scheme) { return source.starts_with(scheme); });
}

std::string CameraOf(const std::string& source) {
  std::error_code ignored;
  if (source.starts_with("/dev/video") || source.starts_with("/dev/v4l/")) return source;
  const bool is_number = source.size() == 1 && std::isdigit(static_cast<unsigned char>(source[0])) != 0;
  return is_number && !fs::exists(source, ignored) ? "/dev/video" + source : "";
}

std::string PasswordIn(const std::string& source) {
  const size_t host = source.find("//") + 2;
  const size_t at = source.rfind('@', source.find('/', host));
  const size_t colon = source.find(':', host);
  return IsAddress(source) && at != std::string::npos && colon < at ? source.substr(colon, at + 1 - colon)
                                                                    : "";
}

std::string Hiding(const std::string& password, std::string text) {
  for (size_t at = 0; !password.empty() && (at = text.find(password, at)) != std::string::npos; ++at)
    text.replace(at, password.size(), "@");
  return text;
}

bool LooksLikeVideo(const std::string& source) {
  constexpr std::array kExtensions = {".m4v"sv, ".ts"sv,  ".mts"sv,  ".m2ts"sv, ".mpg"sv,  ".mpeg"sv,
                                      ".flv"sv, ".wmv"sv, ".h264"sv, ".h265"sv, ".hevc"sv, ".mjpeg"sv,
                                      ".ogv"sv, ".3gp"sv, ".y4m"sv,  ".mjpg"sv, ".264"sv,  ".265"sv,
                                      ".ivf"sv, ".mxf"sv, ".vob"sv,  ".m3u8"sv};
  constexpr std::array kStills = {".heic"sv, ".heif"sv, ".avif"sv};
  std::error_code ignored;
  if (IsAddress(source) || !CameraOf(source).empty()) return true;
  if (fs::is_directory(source, ignored) || LooksLikePicture(source) ||
      std::ranges::count(kStills, ExtensionOf(source)) > 0)
    return false;
  if (NamesVideoFile(source) || std::ranges::count(kExtensions, ExtensionOf(source)) > 0) return true;
  try {
    return fs::is_regular_file(source, ignored) && KindOfFile(source) == FileKind::kVideo;
  } catch (const Error&) {
    return false;
  }
}

std::string WithoutPassword(const std::string& source) { return Hiding(PasswordIn(source), source); }

}  // namespace assay
