#include "cli/run_pictures.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/picture_loader.h"

namespace assay::cli {
namespace {

void RunBatch(const Engine& engine, const RunOptions& options, std::span<LoadedPicture* const> batch) {
  std::vector<PictureView> views;
  for (const LoadedPicture* loaded : batch) views.push_back(loaded->picture);
  try {
    const Stopwatch stopwatch;
    std::vector<Result> results = engine.Run(views, options);
    const double share = stopwatch.Milliseconds() / static_cast<double>(batch.size());
    for (size_t i = 0; i < batch.size(); ++i) {
      batch[i]->outcome.result = std::move(results.at(i));
      batch[i]->outcome.run_ms = share;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported) throw;
    if (batch.size() == 1) {
      batch.front()->outcome.error =
          Format("cannot run '{}': {}", batch.front()->job->input.string(), error.what());
      return;
    }
    // The fault may lie with one picture, which should not cost the others their results.
    for (size_t i = 0; i < batch.size(); ++i) RunBatch(engine, options, batch.subspan(i, 1));
  }
}

void WriteFiles(const LoadedPicture& loaded) {
  const Destination& destination = loaded.job->destination;
  const Result& result = loaded.outcome.result;
  if (!destination.mask.empty()) WriteMask(destination.mask, result.mask);
  if (!destination.overlay.empty()) WritePicture(destination.overlay, DrawResult(loaded.picture, result));
  if (!destination.tensors.empty()) WriteNpz(destination.tensors, result.tensors);
}

}  // namespace

void RunPictures(const Engine& engine, const RunOptions& options, std::span<const Job> jobs,
                 const std::function<void(const Job&, const Outcome&)>& report) {
  // Decoders take cores from the engine, so they get more only where it has many to feed.
  const int decoders = std::clamp(engine.threads() / 4, 1, 8);
  PictureLoader loader(jobs, engine.info().batch.max, decoders);
  while (true) {
    std::vector<LoadedPicture> batch = loader.NextBatch();
    if (batch.empty()) return;

    std::vector<LoadedPicture*> readable;
    for (LoadedPicture& loaded : batch) {
      if (!loaded.outcome.error) readable.push_back(&loaded);
    }
    if (!readable.empty()) RunBatch(engine, options, readable);
    for (const LoadedPicture& loaded : batch) {
      if (!loaded.outcome.error) WriteFiles(loaded);
      report(*loaded.job, loaded.outcome);
    }
  }
}

}  // namespace assay::cli
