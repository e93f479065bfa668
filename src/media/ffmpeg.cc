#include "media/ffmpeg.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace assay {
namespace {

constexpr size_t kLongestLine = 1 << 16;

// Errors about what lies beside the pixels, or about times, after which every frame is still whole.
constexpr auto kHarmless = std::to_array<std::string_view>(
    {"APP fields", "SEI", "EXIF", "Invalid TIFF header", "EOI missing", "non monotonically"});

}  // namespace

Ffmpeg::Ffmpeg(std::vector<std::string> arguments, ProcessOptions pipes,
               std::function<void(const std::string&)> on_line)
    : on_line_(std::move(on_line)) {
  arguments.insert(arguments.begin(),
                   {"ffmpeg", "-hide_banner", "-nostdin", "-nostats", "-loglevel", "repeat+level+info"});
  pipes.on_log = [this](std::string_view text) {
    for (const char letter : text) {
      if (letter == '\n') EndLine();
      if (letter != '\n' && line_.size() < kLongestLine) line_ += letter;
    }
  };
  try {
    process_.emplace(arguments, pipes);
  } catch (const Error& error) {
    ThrowUnavailable("video needs the ffmpeg program ({}): install it, as with `apt install ffmpeg`",
                     std::string_view(error.what()));
  }
}

void Ffmpeg::EndLine() {
  constexpr size_t kMostShown = 2;
  const std::string line = std::exchange(line_, {});
  if (on_line_) on_line_(line);
  for (const std::string_view level : {"[error] ", "[fatal] "}) {
    // A file's own metadata is printed too, and could hold those words.
    const size_t at = line.find(level);
    if (at == std::string::npos || line.find("[info] ") < at) continue;
    const std::string text = line.substr(at + level.size());
    const bool is_harmless =
        level == "[error] " && std::ranges::any_of(kHarmless, [&](std::string_view words) {
          return text.find(words) != std::string::npos;
        });
    if (!is_harmless && errors_.size() < kMostShown && std::ranges::count(errors_, text) == 0)
      errors_.push_back(text);
  }
}

std::string Ffmpeg::Errors() const { return Join(errors_, "; "); }

}  // namespace assay
