#include "cli/run.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "assay/build.h"
#include "assay/video.h"
#include "cli/batch_queue.h"
#include "cli/destinations.h"
#include "cli/json.h"
#include "cli/progress_bar.h"
#include "cli/run_table.h"
#include "cli/saved_results.h"
#include "cli/sequences.h"
#include "cli/signals.h"
#include "cli/ticket_queue.h"

namespace assay::cli {
namespace {

struct Item {
  Frame frame;  // Its overlay, once it has run.
  Job job;
  Outcome outcome;
};

// Returns an RGB overlay in the middle of a black frame of that size, scaled by its nearest pixels.
Picture Fitted(Picture overlay, Size size) {
  if (overlay.height == size.height && overlay.width == size.width) return overlay;
  constexpr ptrdiff_t kColors = 3;
  const double step = std::max(1.0 * overlay.height / size.height, 1.0 * overlay.width / size.width);
  const auto source = [step](int at, int length, int own) {
    return std::llround(std::floor(((at + 0.5 - (length / 2.0)) * step) + (own / 2.0)));
  };
  Picture frame = {size.width, size.height, PixelFormat::kRgb,
                   std::vector<uint8_t>(kColors * size.width * size.height)};
  auto pixel = frame.pixels.begin();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x, pixel += kColors) {
      const int64_t row = source(y, size.height, overlay.height);
      const int64_t column = source(x, size.width, overlay.width);
      if (row >= 0 && row < overlay.height && column >= 0 && column < overlay.width)
        std::copy_n(overlay.pixels.begin() + (kColors * ((row * overlay.width) + column)), kColors, pixel);
    }
  }
  return frame;
}

class VideoRun {
 public:
  VideoRun(const Engine& engine, const VideoRequest& request, std::filesystem::path source,
           VideoReader& reader, VideoDestination destination, SequenceTracker* tracker)
      : engine_(engine),
        request_(request),
        source_(std::move(source)),
        reader_(reader),
        info_(reader.info()),
        destination_(std::move(destination)),
        tracker_(tracker),
        table_(std::vector{Job{.input = info_.name, .frame = FramePlace{kManyFrames}}}, engine.info().labels),
        bar_(std::in_place, Expected(), Prints()) {
    if (!destination_.video.empty() && !request.no_overlays)
      writer_.emplace(destination_.video, info_.frames_per_second / request.stride, info_.pixel_aspect);
    destination_.RemoveEarlierFrames();
  }

  // Whatever stops it, what was done is kept. Returns why the source ended early, if it did.
  std::optional<std::string> Run() {
    const Stopwatch stopwatch;
    // A live frame that waited for a thread would be stale, so there each gets all cores, as it comes.
    const BatchQueue queue(engine_, request_.options,
                           info_.is_live ? 1 : (Expected() > 0 ? Expected() : kManyFrames));
    try {
      queue.Run([&] { return Next(queue); });
    } catch (const std::exception&) {
      if (writer_ && !is_writing_) writer_->Finish();
      throw;
    }
    if (writer_) writer_->Finish();
    if (tracker_ != nullptr) tracker_->Finish();
    bar_.reset();
    const double seconds = stopwatch.Milliseconds() / 1000;
    std::string summary = Format("{} in {:.2f} s", Counted(done_, "frame"), seconds);
    if (info_.is_live) summary += Format("; {} stale ones were dropped", dropped_);
    if (writer_) summary += Format("; wrote {}", destination_.video.string());
    if (!request_.mot.empty()) summary += Format("; tracks are in {}", request_.mot.string());
    PrintProgress(summary);
    return problem_;
  }

 private:
  static constexpr int64_t kManyFrames = 99'999;

  int64_t Expected() const { return std::llround(info_.seconds * info_.frames_per_second / request_.stride); }
  bool Prints() const {
    return request_.json || (request_.output.empty() && request_.mot.empty() && request_.saved->empty());
  }

  std::optional<Frame> Read() {
    try {
      const Interruptible interruptible(CatchSignals::ThrowIfCaught);
      while (true) {
        CatchSignals::ThrowIfCaught();
        std::optional<Frame> frame = reader_.Next();
        if (frame && frame->index < next_to_read_) continue;
        if (frame) next_to_read_ = frame->index + request_.stride;
        return frame;
      }
    } catch (const std::exception& error) {
      if (!CatchSignals::HasCaught()) problem_ = error.what();
      return std::nullopt;
    }
  }

  BatchQueue::Work Next(const BatchQueue& queue) {
    const auto items = std::make_shared<std::vector<Item>>();
    const int most = info_.is_live ? 1 : engine_.info().batch.max;
    for (size_t bytes = 0; !has_ended_ && std::ssize(*items) < most && bytes < Executor::kMostBatchBytes;) {
      const Stopwatch stopwatch;
      std::optional<Frame> frame = Read();
      has_ended_ = !frame;
      if (!frame) break;
      bytes += frame->picture.pixels.size();
      items->push_back({.frame = std::move(*frame), .outcome = {.load_ms = stopwatch.Milliseconds()}});
    }
    if (items->empty()) return nullptr;
    const auto ticket = tracker_ != nullptr ? std::make_shared<TicketQueue::Ticket>(order_) : nullptr;
    return [this, &queue, items, ticket] {
      Process(queue, *items, ticket.get());
      return [this, items] {
        for (Item& item : *items) Report(item);
      };
    };
  }

  void Process(const BatchQueue& queue, std::span<Item> items, const TicketQueue::Ticket* ticket) const {
    std::vector<PictureView> views;
    for (const Item& item : items) views.push_back(item.frame.picture);
    std::vector<Outcome> outcomes = queue.RunBatch(views);
    if (ticket != nullptr) {
      ticket->Wait();
      for (size_t i = 0; i < items.size(); ++i) tracker_->Track(items[i].frame.index, outcomes[i].result);
      ticket->Pass();
    }
    for (size_t i = 0; Item& item : items) {
      outcomes[i].load_ms = item.outcome.load_ms;
      item.outcome = std::move(outcomes[i++]);
      const Result& result = item.outcome.result;
      item.job = {.input = info_.name,
                  .destination = destination_.OfFrame(item.frame.index, request_.traits)};
      WriteFiles(item.job.destination, item.frame.picture, result);
      item.frame.picture = writer_ ? DrawResult(item.frame.picture, result) : Picture();
    }
  }

  void Report(Item& item) {
    const int64_t index = item.frame.index;
    const int64_t dropped = index - std::exchange(next_index_, index + request_.stride);
    dropped_ += dropped;
    item.job.frame = {index, item.frame.seconds, dropped};
    // First, so that whoever stops us on seeing a line finds its frame in the video.
    is_writing_ = true;
    if (writer_ && done_ == 0) first_ = {item.frame.picture.height, item.frame.picture.width};
    if (writer_) writer_->Write(Fitted(std::move(item.frame.picture), first_), item.frame.seconds);
    is_writing_ = false;
    request_.saved->Add(source_, index, item.outcome.result);
    if (request_.json) {
      PrintJson(item.job, item.outcome);
    } else if (Prints()) {
      table_.Print(item.job, item.outcome);
    }
    ++done_;
    bar_->Update(done_, dropped_);
  }

  const Engine& engine_;
  const VideoRequest& request_;
  std::filesystem::path source_;
  VideoReader& reader_;
  const VideoInfo& info_;
  VideoDestination destination_;
  SequenceTracker* tracker_;  // Null without --track.
  TicketQueue order_;
  RunTable table_;
  std::optional<ProgressBar> bar_;
  std::optional<VideoWriter> writer_;
  Size first_;  // Of the first frame, and so of the video that is written.
  bool is_writing_ = false;
  bool has_ended_ = false;
  std::optional<std::string> problem_;
  int64_t done_ = 0;
  int64_t dropped_ = 0;
  int64_t next_to_read_ = 0;
  int64_t next_index_ = 0;  // To report.
};

std::optional<std::string> RunVideo(const Engine& engine, const VideoRequest& request, const Job& job,
                                    const VideoDestination& destination,
                                    const std::optional<Tracking>& tracking, size_t sequence) {
  std::optional<VideoReader> reader;
  try {
    const Interruptible interruptible(CatchSignals::ThrowIfCaught);
    reader.emplace(job.input);
  } catch (const std::exception& error) {
    return CatchSignals::HasCaught() ? std::nullopt : std::optional<std::string>(error.what());
  }
  std::optional<SequenceTracker> tracker;
  if (tracking) tracker.emplace(*tracking, sequence);
  return VideoRun(engine, request, job.input, *reader, destination, tracker ? &*tracker : nullptr).Run();
}

}  // namespace

ExitStatus RunVideos(const Engine& engine, const VideoRequest& request) {
  std::vector<Job> jobs;
  for (const std::filesystem::path& source : request.sources) {
    const std::filesystem::path shown = WithoutPassword(source);
    jobs.push_back({.input = source, .name = shown.has_filename() ? shown.filename() : "stream"});
  }
  std::vector<std::filesystem::path> names;
  for (const Job& job : jobs) names.push_back(job.name.stem());
  std::optional<Tracking> tracking;
  if (request.tracker) tracking = {*request.tracker, ChooseTrackFiles(names, request.mot)};
  const std::vector<VideoDestination> destinations =
      ChooseVideoDestinations(jobs, request.traits, request.output, request.engine, request.json);
  request.saved->Plan(jobs, /*are_videos=*/true);
  const CatchSignals signals;
  ExitStatus status = kFine;
  for (size_t i = 0; i < jobs.size() && !CatchSignals::HasCaught(); ++i) {
    const std::optional<std::string> problem =
        RunVideo(engine, request, jobs[i], destinations[i], tracking, i);
    if (!problem) continue;
    PrintError(*problem);
    if (request.json) PrintJson(Job{.input = WithoutPassword(jobs[i].input)}, {.error = problem});
    status = kBadInput;
  }
  request.saved->Finish();
  CatchSignals::Deliver();
  return status;
}

}  // namespace assay::cli
