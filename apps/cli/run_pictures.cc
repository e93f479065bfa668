#include "cli/run.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "cli/batch_queue.h"
#include "cli/console.h"
#include "cli/sequences.h"
#include "cli/signals.h"
#include "cli/ticket_queue.h"

namespace assay::cli {
namespace {

struct Loaded {
  const Job& job;
  Outcome& outcome;
  Picture picture;
};

void Run(const BatchQueue& queue, std::span<Loaded> batch) {
  std::vector<PictureView> views;
  for (const Loaded& loaded : batch) views.push_back(loaded.picture);
  try {
    std::vector<Outcome> outcomes = queue.RunBatch(views);
    for (size_t i = 0; i < batch.size(); ++i) {
      outcomes.at(i).load_ms = batch[i].outcome.load_ms;
      batch[i].outcome = std::move(outcomes[i]);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported) throw;
    if (batch.size() == 1) {
      batch[0].outcome.error = Format("cannot run '{}': {}", batch[0].job.input.string(), error.what());
      return;
    }
    // The fault may lie with one picture, which should not cost the others their results.
    for (size_t i = 0; i < batch.size(); ++i) Run(queue, batch.subspan(i, 1));
  }
}

// A tracker for each folder that has begun and not ended. A subfolder's pictures may come between its
// parent's.
class FolderTrackers {
 public:
  explicit FolderTrackers(const Tracking& tracking) : tracking_(tracking) {}

  void Track(const Job& job, Outcome& outcome) {
    const auto& [sequence, index, is_last] = job.place;
    SequenceTracker& tracker = open_.try_emplace(sequence, tracking_, sequence).first->second;
    outcome.error ? tracker.Skip() : tracker.Track(index, outcome.result);
    if (!is_last) return;
    tracker.Finish();
    open_.erase(sequence);
  }

 private:
  const Tracking& tracking_;
  std::map<size_t, SequenceTracker> open_;
};

// Is given the outcomes of a batch's jobs from `first` to before `end`, before their files are written.
using Amend = std::function<void(std::span<Outcome> outcomes, size_t first, size_t end)>;

std::vector<Outcome> Process(const BatchQueue& queue, std::span<const Job> jobs, const Amend& amend) {
  std::vector<Outcome> outcomes(jobs.size());
  std::vector<Loaded> waiting;
  size_t bytes = 0;
  size_t first = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Stopwatch stopwatch;
    try {
      bytes += waiting.emplace_back(jobs[i], outcomes[i], ReadPicture(jobs[i].input)).picture.pixels.size();
    } catch (const std::exception& error) {
      outcomes[i].error = error.what();
    }
    outcomes[i].load_ms = stopwatch.Milliseconds();
    if (bytes < Executor::kMostBatchBytes && i + 1 < jobs.size()) continue;
    if (!waiting.empty()) Run(queue, waiting);
    amend(outcomes, std::exchange(first, i + 1), i + 1);
    for (const Loaded& loaded : waiting) {
      if (!loaded.outcome.error) WriteFiles(loaded.job.destination, loaded.picture, loaded.outcome.result);
    }
    waiting.clear();
    bytes = 0;
  }
  return outcomes;
}

}  // namespace

void WriteFiles(const Destination& destination, PictureView picture, const Result& result) {
  if (!destination.mask.empty()) WriteMask(destination.mask, result.mask);
  if (!destination.depth.empty()) WriteDepth(destination.depth, result.depth);
  if (!destination.overlay.empty()) WritePicture(destination.overlay, DrawResult(picture, result));
  if (!destination.tensors.empty()) WriteNpz(destination.tensors, result.tensors);
}

void RunPictures(const Engine& engine, const RunOptions& options, std::span<const Job> jobs,
                 const std::optional<Tracking>& tracking, const Report& report) {
  std::optional<FolderTrackers> trackers;
  if (tracking) trackers.emplace(*tracking);
  TicketQueue order;
  const BatchQueue queue(engine, options, std::ssize(jobs));
  queue.Run([&]() -> BatchQueue::Work {
    CatchSignals::ThrowIfCaught();
    const auto batch = jobs.first(std::min<size_t>(engine.info().batch.max, jobs.size()));
    jobs = jobs.subspan(batch.size());
    if (batch.empty()) return nullptr;
    const auto ticket = tracking ? std::make_shared<TicketQueue::Ticket>(order) : nullptr;
    return [&, batch, ticket] {
      const Amend track = [&](std::span<Outcome> outcomes, size_t first, size_t end) {
        if (!ticket) return;
        ticket->Wait();
        for (size_t i = first; i < end; ++i) trackers->Track(batch[i], outcomes[i]);
        if (end == batch.size()) ticket->Pass();
      };
      return [&, batch, outcomes = Process(queue, batch, track)] {
        for (size_t i = 0; i < batch.size(); ++i) report(batch[i], outcomes[i]);
      };
    };
  });
}

}  // namespace assay::cli
