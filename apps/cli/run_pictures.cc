#include "cli/run.h"

#include <algorithm>

#include "cli/batch_queue.h"
#include "cli/console.h"
#include "cli/signals.h"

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

std::vector<Outcome> Process(const BatchQueue& queue, std::span<const Job> jobs) {
  std::vector<Outcome> outcomes(jobs.size());
  std::vector<Loaded> waiting;
  size_t bytes = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Stopwatch stopwatch;
    try {
      bytes += waiting.emplace_back(jobs[i], outcomes[i], ReadPicture(jobs[i].input)).picture.pixels.size();
    } catch (const std::exception& error) {
      outcomes[i].error = error.what();
    }
    outcomes[i].load_ms = stopwatch.Milliseconds();
    if (waiting.empty() || (bytes < Executor::kMostBatchBytes && i + 1 < jobs.size())) continue;
    Run(queue, waiting);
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
  if (!destination.overlay.empty()) WritePicture(destination.overlay, DrawResult(picture, result));
  if (!destination.tensors.empty()) WriteNpz(destination.tensors, result.tensors);
}

void RunPictures(const Engine& engine, const RunOptions& options, std::span<const Job> jobs,
                 const Report& report) {
  const BatchQueue queue(engine, options, std::ssize(jobs));
  queue.Run([&]() -> BatchQueue::Work {
    CatchSignals::ThrowIfCaught();
    const auto batch = jobs.first(std::min<size_t>(engine.info().batch.max, jobs.size()));
    jobs = jobs.subspan(batch.size());
    if (batch.empty()) return nullptr;
    return [&, batch] {
      return [&, batch, outcomes = Process(queue, batch)] {
        for (size_t i = 0; i < batch.size(); ++i) report(batch[i], outcomes[i]);
      };
    };
  });
}

}  // namespace assay::cli
