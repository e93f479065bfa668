#include "media/ffmpeg.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace assay {

Ffmpeg::Ffmpeg(std::vector<std::string> arguments, ProcessOptions pipes) {
  arguments.insert(arguments.begin(),
                   {"ffmpeg", "-hide_banner", "-nostdin", "-nostats", "-loglevel", "level+info"});
  pipes.log = folder_.path() / "log";
  try {
    process_.emplace(arguments, pipes);
  } catch (const Error& error) {
    ThrowUnavailable("video needs the ffmpeg program ({}): install it, as with `apt install ffmpeg`",
                     std::string_view(error.what()));
  }
}

std::string Ffmpeg::Preamble() const {
  constexpr size_t kMostBytes = 1 << 20;
  return ReadFileStart(folder_.path() / "log", kMostBytes);
}

std::string Ffmpeg::NextLineWith(std::string_view text) {
  if (!log_.is_open()) log_.open(folder_.path() / "log");
  log_.clear();
  for (std::string line; std::getline(log_, line);) {
    if (line.find(text) != std::string::npos) return line;
  }
  return {};
}

std::string Ffmpeg::Errors() const {
  constexpr size_t kMostShown = 2;
  std::vector<std::string> errors;
  std::ifstream log(folder_.path() / "log");
  for (std::string line; errors.size() < kMostShown && std::getline(log, line);) {
    for (const std::string_view level : {"[error] ", "[fatal] "}) {
      // A file's own metadata is printed too, and could hold those words.
      const size_t at = line.find(level);
      if (at == std::string::npos || line.find("[info] ") < at) continue;
      // Frames of equal times upset only its writing of pictures, which has no use for them.
      if (line.find("non monotonically") != std::string::npos) continue;
      const std::string text = line.substr(at + level.size());
      if (std::ranges::count(errors, text) == 0) errors.push_back(text);
    }
  }
  return Join(errors, "; ");
}

}  // namespace assay
