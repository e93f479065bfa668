#include "cli/picture_loader.h"

#include <algorithm>
#include <exception>

namespace assay::cli {
namespace {

// Of pixels, both in a batch and waiting for the next: seven photographs of 12 megapixels.
constexpr size_t kMostBytes = size_t{256} << 20U;

LoadedPicture Load(const Job& job) {
  LoadedPicture loaded = {.job = &job};
  const Stopwatch stopwatch;
  try {
    loaded.picture = ReadPicture(job.input);
  } catch (const std::exception& error) {
    loaded.outcome.error = error.what();
  }
  loaded.outcome.load_ms = stopwatch.Milliseconds();
  return loaded;
}

}  // namespace

PictureLoader::PictureLoader(std::span<const Job> jobs, int batch, int threads)
    : jobs_(jobs), batch_(batch), most_ahead_(std::max(batch, threads)) {
  for (int i = 0; i < threads; ++i)
    workers_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
}

std::vector<LoadedPicture> PictureLoader::NextBatch() {
  std::vector<LoadedPicture> batch;
  size_t bytes = 0;
  std::unique_lock lock(mutex_);
  while (taken_ < jobs_.size() && batch.size() < batch_ && bytes < kMostBytes) {
    changed_.wait(lock, [&] { return ready_.contains(taken_); });
    batch.push_back(std::move(ready_.extract(taken_++).mapped()));
    bytes += batch.back().picture.pixels.size();
    ready_bytes_ -= batch.back().picture.pixels.size();
    changed_.notify_all();
  }
  return batch;
}

void PictureLoader::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto may_start = [&] {
    return started_ < jobs_.size() && started_ - taken_ < most_ahead_ && ready_bytes_ < kMostBytes;
  };
  while (changed_.wait(lock, stop, may_start) && !stop.stop_requested()) {
    const size_t index = started_++;
    lock.unlock();
    LoadedPicture loaded = Load(jobs_[index]);
    lock.lock();
    ready_bytes_ += loaded.picture.pixels.size();
    ready_.emplace(index, std::move(loaded));
    changed_.notify_all();
  }
}

}  // namespace assay::cli
