// VideoReader.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include "assay/interrupt.h"
#include "assay/video.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/interrupt.h"
#include "base/stopwatch.h"
#include "media/ffmpeg.h"
#include "media/pixels.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestSilenceSeconds = 20;

// Without that flag, ffmpeg repeats and drops frames to keep a steady rate.
std::vector<std::string> ArgumentsFor(const std::string& source, const char* passthrough_flag) {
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
  arguments.insert(arguments.end(), {"-i", input, "-map", "0:V:0", passthrough_flag, "passthrough"});
  // It logs each frame's time, which for an endless source would fill the disk.
  if (input.starts_with("file:")) arguments.insert(arguments.end(), {"-vf", "showinfo=checksum=0"});
  arguments.insert(arguments.end(), {"-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "pipe:1"});
  return arguments;
}

// NaN if there is none.
double NumberAfter(const std::string& line, std::string_view key) {
  const size_t at = line.find(key);
  double number = NAN;
  if (at != std::string::npos) std::from_chars(&line[at + key.size()], line.data() + line.size(), number);
  return number;
}

// From "Duration: 00:00:30.16," and "Video: h264, ..., 12.5 fps,".
void ReadPreamble(const std::string& preamble, VideoInfo& info) {
  constexpr double kUsualRate = 25;
  std::istringstream lines(preamble);
  for (std::string line; info.frames_per_second == 0 && std::getline(lines, line);) {
    if (const size_t at = line.find(" Duration: "); at != std::string::npos) {
      std::istringstream words(line.substr(line.find(':', at)));
      info.seconds = 0;
      char colon = 0;
      for (double part = 0; words >> colon >> part && colon == ':';)
        info.seconds = (60 * info.seconds) + part;
    }
    if (line.find(": Video: ") == std::string::npos || line.find("attached pic") != std::string::npos)
      continue;
    const size_t end = std::min(line.find(" fps"), line.find(" tbr"));
    const double rate = end == std::string::npos ? 0 : std::strtod(&line[line.rfind(' ', end - 1)], nullptr);
    info.frames_per_second = rate > 0 && line[end - 1] != 'k' ? rate : kUsualRate;
  }
  if (info.frames_per_second == 0) info.frames_per_second = kUsualRate;
}

}  // namespace

struct VideoReader::State {
  State(const std::string& source, const char* passthrough_flag)
      : password(PasswordIn(source)),
        is_file(!IsAddress(source) && CameraOf(source).empty()),
        info{Hiding(password, source)},
        ffmpeg(ArgumentsFor(source, passthrough_flag), {.is_read = true}) {}

  // "P6\nWIDTH HEIGHT\n255\n", and the pixels.
  std::optional<Frame> ReadPixels() {
    constexpr size_t kLongestHeader = 32;
    std::string header;
    for (char c = 0; std::ranges::count(header, '\n') < 3 && header.size() < kLongestHeader; header += c) {
      if (ffmpeg.process().Read(std::as_writable_bytes(std::span(&c, 1))) == 0) return std::nullopt;
    }
    std::string magic;
    int64_t width = 0;
    int64_t height = 0;
    std::istringstream(header) >> magic >> width >> height;
    Picture picture = NewRgbPicture(width, height);
    if (ffmpeg.process().Read(std::as_writable_bytes(std::span(picture.pixels))) < picture.pixels.size())
      return std::nullopt;
    if (count == 0) ReadPreamble(ffmpeg.Preamble(), info);
    const double seconds = TimeOfFrame();
    return Frame{std::move(picture), count++, seconds};
  }

  // From "pts_time:0.08 ... sar:1/1", which is logged before the frame is sent. Times may be missing, or
  // start again where clips were joined.
  double TimeOfFrame() {
    const std::string line = is_file ? ffmpeg.NextLineWith(" pts_time:") : "";
    const double stamp = NumberAfter(line, " pts_time:");
    if (const size_t at = line.find(" sar:"); count == 0 && at != std::string::npos) {
      const double aspect = NumberAfter(line, " sar:") / NumberAfter(line.substr(at), "/");
      if (std::isnormal(aspect) && aspect > 0) info.pixel_aspect = aspect;
    }
    if (count > 0) elapsed += stamp > last_stamp ? stamp - last_stamp : 1 / info.frames_per_second;
    last_stamp = stamp;
    return elapsed;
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
  VideoInfo info;
  Ffmpeg ffmpeg;
  int64_t count = 0;
  double last_stamp = 0;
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
  const auto open = [&](const char* passthrough_flag) {
    state_ = std::make_unique<State>(source, passthrough_flag);
    state_->waiting = state_->Read();
  };
  try {
    open("-fps_mode");
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("option 'fps_mode'") == std::string_view::npos) throw;
    open("-vsync");  // Its name before ffmpeg 5.1.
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
