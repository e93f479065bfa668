// Frames from a file, a camera or a stream, and back into a file. The `ffmpeg` program on PATH does the work.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "assay/picture.h"

namespace assay {

// A video file; a camera, as /dev/video0 or 0; or an address, such as rtsp://HOST/PATH.
bool LooksLikeVideo(const std::string& source);

// For an address that is shown or logged.
std::string WithoutPassword(const std::string& source);

struct VideoInfo {
  std::string name;  // The source, without a password.
  double frames_per_second = 0;
  double pixel_aspect = 1;  // A pixel's width over its height.
  double seconds = 0;       // 0 where that is not known.
  bool is_live = false;     // A camera, or an address whose video has no length.
};

struct Frame {
  Picture picture;     // Upright RGB. Its size may change, as in a recorded call.
  int64_t index = 0;   // From 0. Frames that were dropped count.
  double seconds = 0;  // Since the first: by a file's own times, and otherwise by the rate.
};

// For one thread at a time, which an Interruptible can stop.
class VideoReader {
 public:
  // Waits for the first frame.
  explicit VideoReader(const std::string& source);
  ~VideoReader();

  const VideoInfo& info() const;

  // Every frame of a file; of a live source, the newest. Nothing at the end. A file that is cut or damaged
  // throws there instead, and so does a live source that fails or falls silent.
  std::optional<Frame> Next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Whether VideoWriter takes a file of this name: .mp4, .mov, .mkv, .webm or .avi.
bool NamesVideoFile(const std::filesystem::path& path);

class VideoWriter {
 public:
  VideoWriter(const std::filesystem::path& path, double frames_per_second, double pixel_aspect = 1);
  ~VideoWriter();

  // All frames have one size. An odd side gains a black line, which most players need. Given its time, the
  // frame before is held until then, for up to a minute.
  void Write(PictureView frame, double seconds = 0);
  // The file appears here, whole, if it has any frames. Without this call it never does.
  void Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay
