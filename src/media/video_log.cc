#include "media/video_log.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <sstream>

namespace assay {
namespace {

constexpr double kUsualRate = 25;

// Returns the numbers of "KEY 1" or "KEY 1/25" or "KEY 64x32", with NaN for one that is not there.
std::pair<double, double> NumbersAfter(const std::string& line, std::string_view key) {
  std::pair<double, double> numbers = {NAN, NAN};
  const size_t at = line.find(key);
  if (at == std::string::npos) return numbers;
  const char* const end = line.data() + line.size();
  const size_t start = std::min(line.find_first_not_of(' ', at + key.size()), line.size());
  const char* const mark = std::from_chars(line.data() + start, end, numbers.first).ptr;
  if (mark != end) std::from_chars(mark + 1, end, numbers.second);
  return numbers;
}

}  // namespace

void VideoLog::Add(const std::string& line) {
  // Only the description of a file, with its metadata, comes from no filter or codec.
  if (line.starts_with("[info] ")) {
    if (rate_ == 0) AddStreamLine(line);
    return;
  }
  if (const auto [above, below] = NumbersAfter(line, "config in time_base:"); below > 0)
    tick_ = above / below;
  const auto [width, height] = NumbersAfter(line, " s:");
  if (line.find(" pts_time:") == std::string::npos || !(width >= 1 && height >= 1 && width * height < 1e15))
    return;
  const auto [across, down] = NumbersAfter(line, " sar:");
  // Before version 7, pts_time has only six digits.
  frames_.push_back({std::llround(width), std::llround(height), across > 0 && down > 0 ? across / down : 1,
                     NumbersAfter(line, " pts:").first * tick_});
}

// From "Duration: 00:00:30.16," and "Video: h264, ..., 12.5 fps,".
void VideoLog::AddStreamLine(const std::string& line) {
  if (const size_t at = line.find(" Duration: "); at != std::string::npos) {
    std::istringstream words(line.substr(line.find(':', at)));
    seconds_ = 0;
    char colon = 0;
    for (double part = 0; words >> colon >> part && colon == ':';) seconds_ = (60 * seconds_) + part;
  }
  if (line.find(": Video: ") == std::string::npos || line.find("attached pic") != std::string::npos) return;
  const size_t end = std::min(line.find(" fps"), line.find(" tbr"));
  const double rate = end == std::string::npos ? 0 : std::strtod(&line[line.rfind(' ', end - 1)], nullptr);
  rate_ = rate > 0 && line[end - 1] != 'k' ? rate : kUsualRate;
}

double VideoLog::frames_per_second() const { return rate_ > 0 ? rate_ : kUsualRate; }

std::optional<LoggedFrame> VideoLog::TakeFrame() {
  if (frames_.empty()) return std::nullopt;
  const LoggedFrame frame = frames_.front();
  frames_.pop_front();
  return frame;
}

}  // namespace assay
