// NamesVideoFile and VideoWriter.
#include <algorithm>
#include <array>

#include "assay/video.h"
#include "base/error.h"
#include "base/files.h"
#include "media/extension.h"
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
  PartialFile file;
  int width = 0;
  int height = 0;
  std::optional<Ffmpeg> ffmpeg;  // From the first frame on.

  State(const std::filesystem::path& target, double rate)
      : path(target), frames_per_second(rate), file(target) {}

  void Start(PictureView first) {
    const Container& container = *ContainerOf(path);
    width = first.width;
    height = first.height;
    ffmpeg.emplace(std::vector<std::string>{"-f",           "rawvideo",
                                            "-pix_fmt",     "rgb24",
                                            "-video_size",  Format("{}x{}", width, height),
                                            "-framerate",   Format("{}", frames_per_second),
                                            "-i",           "pipe:0",
                                            "-vf",          "pad=ceil(iw/2)*2:ceil(ih/2)*2",
                                            "-pix_fmt",     "yuv420p",
                                            container.flag, container.value,
                                            "-f",           container.format,
                                            "-y",           "file:" + file.path().string()},
                   ProcessOptions{.is_written = true});
  }

  void RequireSuccess() {
    const int status = ffmpeg->process().Wait().value();
    const std::string errors = ffmpeg->Errors();
    if (status != 0 || !errors.empty())
      ThrowUnavailable("cannot write '{}': ffmpeg ended with status {}: {}", path.string(), status, errors);
  }
};

VideoWriter::VideoWriter(const std::filesystem::path& path, double frames_per_second) {
  if (!NamesVideoFile(path))
    ThrowInvalid("cannot write '{}': a video's name must end in .mp4, .mov, .mkv, .webm or .avi",
                 path.string());
  if (!(frames_per_second > 0)) ThrowInvalid("a video's rate must be above 0");
  state_ = std::make_unique<State>(path, frames_per_second);
}

VideoWriter::~VideoWriter() = default;

void VideoWriter::Write(PictureView frame) {
  ValidateView(frame);
  if (!state_->ffmpeg) state_->Start(frame);
  if (frame.width != state_->width || frame.height != state_->height) {
    ThrowInvalid("a frame of {}x{} cannot follow those of {}x{}", frame.width, frame.height, state_->width,
                 state_->height);
  }
  Picture dense;
  if (frame.format != PixelFormat::kRgb || frame.row_stride != ptrdiff_t{3} * frame.width) {
    dense = ToRgb(frame);
    frame = dense;
  }
  if (state_->ffmpeg->process().Write(std::as_bytes(std::span(frame.data, frame.height * frame.row_stride))))
    return;
  state_->RequireSuccess();
  ThrowUnavailable("cannot write '{}': ffmpeg stopped early", state_->path.string());
}

void VideoWriter::Finish() {
  if (!state_->ffmpeg) return;
  state_->RequireSuccess();
  state_->file.Commit();
}

}  // namespace assay
