// NamesVideoFile and VideoWriter.
#include <algorithm>
#include <array>
#include <cmath>

#include "assay/video.h"
#include "base/cores.h"
#include "base/error.h"
#include "base/files.h"
#include "media/ffmpeg.h"
#include "media/pixels.h"

namespace assay {
namespace {

struct Container {
  std::string_view extension;
  const char* format;
  // Each one's usual encoder, at a speed that leaves the cores to the network.
  const char* flag;
  const char* value;
};

constexpr auto kContainers = std::to_array<Container>({{".mp4", "mp4", "-preset", "veryfast"},
                                                       {".mov", "mov", "-preset", "veryfast"},
                                                       {".mkv", "matroska", "-preset", "veryfast"},
                                                       {".webm", "webm", "-deadline", "realtime"},
                                                       {".avi", "avi", "-q:v", "3"}});

const Container* ContainerOf(const std::filesystem::path& path) {
  const auto* found = std::ranges::find(kContainers, ExtensionOf(path), &Container::extension);
  return found == kContainers.end() ? nullptr : found;
}

}  // namespace

bool NamesVideoFile(const std::filesystem::path& path) { return ContainerOf(path) != nullptr; }

struct VideoWriter::State {
  std::filesystem::path path;
  double frames_per_second = 0;
  double pixel_aspect = 1;
  PartialFile file;
  Picture last;
  int64_t written = 0;
  int width = 0;
  int height = 0;
  std::optional<Ffmpeg> ffmpeg;  // From the first frame on.

  State(const std::filesystem::path& target, double rate, double aspect)
      : path(target), frames_per_second(rate), pixel_aspect(aspect), file(target) {}

  void Start(PictureView first) {
    const Container& container = *ContainerOf(path);
    const bool is_tagged = container.extension != ".avi";  // Players take that for BT.601, whatever it says.
    width = first.width;
    height = first.height;
    ffmpeg.emplace(
        std::vector<std::string>{
            "-f",
            "rawvideo",
            "-pix_fmt",
            "rgb24",
            "-video_size",
            Format("{}x{}", width, height),
            "-framerate",
            Format("{}", frames_per_second),
            "-i",
            "pipe:0",
            "-vf",
            Format("pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix={},setsar={:.6f}",
                   is_tagged ? "bt709" : "bt601", pixel_aspect),
            "-colorspace",
            is_tagged ? "bt709" : "smpte170m",
            "-pix_fmt",
            "yuv420p",
            "-threads",
            std::to_string(ThreadCount(0)),
            "-metadata",
            Format("comment={}", kOwnMark),
            container.flag,
            container.value,
            "-f",
            container.format,
            "-y",
            "file:" + file.path().string()},
        ProcessOptions{.is_written = true});
  }

  void WriteLast() {
    ++written;
    if (ffmpeg->process().Write(std::as_bytes(std::span(last.pixels)))) return;
    RequireSuccess();
    ThrowUnavailable("cannot write '{}': ffmpeg stopped early; check the free space, or try another format",
                     path.string());
  }

  void RequireSuccess() {
    const int status = ffmpeg->process().Wait().value();
    const std::string errors = ffmpeg->Errors();
    if (status != 0 || !errors.empty())
      ThrowUnavailable(
          "cannot write '{}': ffmpeg ended with status {}: {}; check the free space, or try another format",
          path.string(), status, errors);
  }
};

VideoWriter::VideoWriter(const std::filesystem::path& path, double frames_per_second, double pixel_aspect) {
  if (!NamesVideoFile(path))
    ThrowInvalid("cannot write '{}': a video's name must end in .mp4, .mov, .mkv, .webm or .avi",
                 path.string());
  if (!(frames_per_second > 0)) ThrowInvalid("a video's rate must be above 0");
  state_ = std::make_unique<State>(path, frames_per_second, pixel_aspect);
}

VideoWriter::~VideoWriter() = default;

void VideoWriter::Write(PictureView frame, double seconds) {
  constexpr double kLongestHold = 60;
  ValidateView(frame);
  if (!state_->ffmpeg) state_->Start(frame);
  if (frame.width != state_->width || frame.height != state_->height) {
    ThrowInvalid("a frame of {}x{} cannot follow those of {}x{}: resize it, or start another video",
                 frame.width, frame.height, state_->width, state_->height);
  }
  const double due = std::round(seconds * state_->frames_per_second);
  const double gap = due - static_cast<double>(state_->written);
  const double held = state_->written == 0 ? 0 : std::min(gap, kLongestHold * state_->frames_per_second);
  for (int64_t copy = 0; static_cast<double>(copy) < held; ++copy) state_->WriteLast();
  if (gap > held) state_->written = static_cast<int64_t>(due);
  state_->last = ToRgb(frame);
  state_->WriteLast();
}

void VideoWriter::Finish() {
  if (!state_->ffmpeg) return;
  state_->RequireSuccess();
  state_->file.Commit();
}

}  // namespace assay
