// VideoReader.
#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "assay/interrupt.h"
#include "assay/video.h"
#include "base/cores.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/interrupt.h"
#include "base/stopwatch.h"
#include "media/ffmpeg.h"
#include "media/pixels.h"
#include "media/video_log.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestSilenceSeconds = 20;
constexpr int kMostThreads = 16;  // Its decoders advise against more.

// `is_old` is for an ffmpeg before 5.1.
std::vector<std::string> ArgumentsFor(const std::string& source, bool is_old) {
  std::vector<std::string> arguments;
  std::string input = source;
  if (const std::string camera = CameraOf(source); !camera.empty()) {
    arguments = {"-f", "v4l2"};
    input = camera;
  } else if (source.starts_with("rtsp://")) {
    arguments = {"-rtsp_flags", "prefer_tcp"};
  } else if (!IsAddress(source)) {
    // A name may look like a flag or a protocol, and a playlist may name addresses.
    arguments = {"-protocol_whitelist", "file"};
    input = "file:" + source;
  }
  // ffmpeg itself counts the machine's cores, whatever a container's quota.
  const std::string threads = std::to_string(std::min(ThreadCount(0), kMostThreads));
  arguments.insert(arguments.end(),
                   {"-filter_threads", threads, "-threads", threads, "-i", input, "-map", "0:V:0"});
  // Otherwise it repeats and drops frames to keep a steady rate, and squeezes them all to the first one's
  // size.
  arguments.insert(arguments.end(), {is_old ? "-vsync" : "-fps_mode", "passthrough"});
  if (!is_old) arguments.emplace_back("-noautoscale");
  arguments.insert(arguments.end(), {"-vf", "showinfo=checksum=0", "-pix_fmt", "rgb24", "-threads", "1", "-f",
                                     "rawvideo", "pipe:1"});
  return arguments;
}

}  // namespace

struct VideoReader::State {
  State(const std::string& source, bool is_before_5_1)
      : password(PasswordIn(source)),
        is_file(!IsAddress(source) && CameraOf(source).empty()),
        is_old(is_before_5_1),
        info{Hiding(password, source)},
        ffmpeg(ArgumentsFor(source, is_old), {.is_read = true},
               [this](const std::string& line) { log.Add(line); }) {}

  // A frame is logged before its pixels are sent.
  std::optional<Frame> ReadPixels() {
    ffmpeg.process().AwaitOutput();
    const std::optional<LoggedFrame> logged = log.TakeFrame();
    if (!logged && count == 0) return std::nullopt;
    const LoggedFrame frame = logged.value_or(last);
    if (count > 0 && is_old && (frame.width != last.width || frame.height != last.height)) {
      ThrowUnsupported(
          "'{}' changes its size at frame {}, which this ffmpeg would hide: install ffmpeg 5.1 or later",
          info.name, count);
    }
    Picture picture = NewRgbPicture(frame.width, frame.height);
    if (ffmpeg.process().Read(std::as_writable_bytes(std::span(picture.pixels))) < picture.pixels.size())
      return std::nullopt;
    if (count == 0) info = {info.name, log.frames_per_second(), frame.pixel_aspect, log.seconds()};
    // Times may be missing, or start again where clips were joined.
    if (count > 0)
      elapsed +=
          is_file && frame.seconds > last.seconds ? frame.seconds - last.seconds : 1 / info.frames_per_second;
    last = frame;
    return Frame{std::move(picture), count++, elapsed};
  }

  // A stream that is joined midway starts with errors, so those count only in a file.
  std::optional<Frame> Read() {
    const Stopwatch silence;
    const Interruptible watching([&, outer = CurrentInterruption()] {
      if (outer) outer();
      if (!is_file && silence.milliseconds() > 1000 * kLongestSilenceSeconds)
        ThrowUnavailable("'{}' has sent no frame for {} s: check the source and the network", info.name,
                         kLongestSilenceSeconds);
    });
    if (std::optional<Frame> frame = ReadPixels()) return frame;
    // With pixels that nobody reads, it would never end.
    if (std::byte next{}; ffmpeg.process().Read({&next, 1}) > 0)
      ThrowUnavailable(
          "this ffmpeg does not log the size of its frames as others do: install another version");
    const bool has_failed = ffmpeg.process().Wait() != 0;
    const std::string errors = Hiding(password, ffmpeg.Errors());
    if (count == 0 && errors.find("matches no streams") != std::string::npos)
      ThrowInvalid("'{}' has no video in it: name another file", info.name);
    if (count == 0)
      ThrowInvalid("cannot read a frame of '{}': ffmpeg says: {}; check that ffmpeg can play it", info.name,
                   errors.empty() ? "it has none" : errors);
    if (has_failed || (!info.is_live && !errors.empty()))
      ThrowInvalid("'{}' is cut or damaged, and gave {} frames: ffmpeg says: {}; copy it again", info.name,
                   count, errors);
    return std::nullopt;
  }

  // Reads as fast as the source sends, and keeps only the newest.
  void Follow(const std::stop_token& stop) {
    std::exception_ptr problem;
    try {
      const Interruptible stopping([&] {
        if (stop.stop_requested()) ThrowUnavailable("stopped");
      });
      while (std::optional<Frame> frame = Read()) {
        const std::scoped_lock lock(mutex);
        waiting = std::move(frame);
        changed.notify_one();
        if (stop.stop_requested()) break;
      }
    } catch (...) {
      problem = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    failure = problem;
    has_ended = true;
    changed.notify_one();
  }

  std::string password;
  bool is_file;
  bool is_old;
  VideoInfo info;
  VideoLog log;
  Ffmpeg ffmpeg;
  int64_t count = 0;
  LoggedFrame last;
  double elapsed = 0;

  std::mutex mutex;  // For the next three.
  std::optional<Frame> waiting;
  bool has_ended = false;
  std::exception_ptr failure;
  std::condition_variable changed;
  std::jthread follower;
};

VideoReader::VideoReader(const std::string& source) {
  std::error_code ignored;
  const std::string camera = CameraOf(source);
  if (!camera.empty() && !fs::exists(camera, ignored))
    ThrowInvalid("there is no camera '{}': see `ls /dev/video*`", camera);
  if (camera.empty() && !IsAddress(source) && !fs::is_fifo(source, ignored)) {
    const FileKind kind = KindOfFile(source);
    if (kind == FileKind::kEmpty || kind == FileKind::kLfsPointer || kind == FileKind::kWebPage)
      RefuseFile(source, kind, "a video");
  }
  const auto open = [&](bool is_old) {
    state_ = std::make_unique<State>(source, is_old);
    state_->waiting = state_->Read();
  };
  try {
    open(false);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("option 'fps_mode'") == std::string_view::npos) throw;
    open(true);
  }
  state_->info.is_live = !state_->is_file && state_->info.seconds == 0;
  if (state_->info.is_live)
    state_->follower =
        std::jthread([state = state_.get()](const std::stop_token& stop) { state->Follow(stop); });
}

VideoReader::~VideoReader() = default;

const VideoInfo& VideoReader::info() const { return state_->info; }

std::optional<Frame> VideoReader::Next() {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  while (state.info.is_live && !state.waiting && !state.has_ended) {
    state.changed.wait_for(lock, kPollInterval);
    PollInterrupt();
  }
  if (state.waiting) return std::exchange(state.waiting, std::nullopt);
  if (state.failure) std::rethrow_exception(state.failure);
  return state.has_ended ? std::nullopt : state.Read();
}

}  // namespace assay
