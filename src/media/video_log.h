// What ffmpeg logs while it decodes: the video's length and rate, and each frame's size and time.
#pragma once

#include <deque>
#include <optional>
#include <string>

namespace assay {

struct LoggedFrame {
  int64_t width = 0;
  int64_t height = 0;
  double pixel_aspect = 1;
  double seconds = 0;  // NaN if the frame has no time.
};

class VideoLog {
 public:
  void Add(const std::string& line);

  double seconds() const { return seconds_; }  // 0 where that is not known.
  double frames_per_second() const;
  // Returns the oldest frame that the showinfo filter has logged, and forgets it.
  std::optional<LoggedFrame> TakeFrame();

 private:
  void AddStreamLine(const std::string& line);

  double seconds_ = 0;
  double rate_ = 0;
  double tick_ = 0;  // The seconds in one unit of a frame's time.
  std::deque<LoggedFrame> frames_;
};

}  // namespace assay
