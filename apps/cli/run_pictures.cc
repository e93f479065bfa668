// Several threads each take a batch from its files to its finished outputs. Each runs a small network
// by itself, and they take turns at a large one. Either way, reading, preparing, decoding and drawing all
// overlap with it.
#include "cli/run_pictures.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/console.h"

namespace assay::cli {
namespace {

// A batch is cut short at this many bytes of pixels: three photographs of 12 megapixels.
constexpr size_t kMostBytes = size_t{128} << 20U;

struct Loaded {
  const Job& job;
  Outcome& outcome;
  Picture picture;
};

std::exception_ptr Attempt(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

class Crew {
 public:
  Crew(const Engine& engine, RunOptions options, std::span<const Job> jobs, const Report& report)
      : engine_(engine), options_(std::move(options)), jobs_(jobs), report_(report) {}

  // Until the jobs run out, or some thread fails.
  void Work() {
    std::unique_lock lock(mutex_);
    while (!failure_ && started_ < jobs_.size()) {
      const size_t first = started_;
      const auto batch =
          jobs_.subspan(first, std::min<size_t>(engine_.info().batch.max, jobs_.size() - first));
      started_ += batch.size();
      // What was finished is reported, in order, whatever becomes of other batches.
      std::vector<Outcome> outcomes;
      lock.unlock();
      std::exception_ptr failure = Attempt([&] { outcomes = Process(batch); });
      lock.lock();
      reported_.wait(lock, [&] { return finished_ == first; });
      for (size_t i = 0; i < outcomes.size() && !failure; ++i)
        failure = Attempt([&] { report_(batch[i], outcomes[i]); });
      if (!failure_) failure_ = failure;
      finished_ += batch.size();
      reported_.notify_all();
    }
  }

  void Finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::vector<Outcome> Process(std::span<const Job> jobs) {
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
      if (waiting.empty() || (bytes < kMostBytes && i + 1 < jobs.size())) continue;
      Run(waiting);
      std::ranges::for_each(waiting, WriteFiles);
      waiting.clear();
      bytes = 0;
    }
    return outcomes;
  }

  void Run(std::span<Loaded> batch) {
    std::vector<PictureView> views;
    for (const Loaded& loaded : batch) views.push_back(loaded.picture);
    double waited = 0;
    RunOptions options = options_;
    if (!options.on_one_thread)
      options.schedule = [&](const std::function<void()>& network) {
        const Stopwatch queue;
        const std::scoped_lock turn(network_);
        waited += queue.Milliseconds();
        network();
      };
    try {
      const Stopwatch stopwatch;
      std::vector<Result> results = engine_.Run(views, options);
      const double share = (stopwatch.Milliseconds() - waited) / static_cast<double>(batch.size());
      for (size_t i = 0; i < batch.size(); ++i) {
        batch[i].outcome.result = std::move(results.at(i));
        batch[i].outcome.run_ms = share;
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported) throw;
      if (batch.size() == 1) {
        batch[0].outcome.error = Format("cannot run '{}': {}", batch[0].job.input.string(), error.what());
        return;
      }
      // The fault may lie with one picture, which should not cost the others their results.
      for (size_t i = 0; i < batch.size(); ++i) Run(batch.subspan(i, 1));
    }
  }

  static void WriteFiles(const Loaded& loaded) {
    if (loaded.outcome.error) return;
    const Destination& destination = loaded.job.destination;
    const Result& result = loaded.outcome.result;
    if (!destination.mask.empty()) WriteMask(destination.mask, result.mask);
    if (!destination.overlay.empty()) WritePicture(destination.overlay, DrawResult(loaded.picture, result));
    if (!destination.tensors.empty()) WriteNpz(destination.tensors, result.tensors);
  }

  const Engine& engine_;
  RunOptions options_;
  std::span<const Job> jobs_;
  const Report& report_;

  std::mutex network_;
  std::mutex mutex_;  // For all below.
  std::condition_variable reported_;
  size_t started_ = 0;
  size_t finished_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void RunPictures(const Engine& engine, const RunOptions& options, std::span<const Job> jobs,
                 const Report& report) {
  RunOptions own = options;
  own.on_one_thread =
      engine.RunsSideBySide() && std::ssize(jobs) >= int64_t{4} * engine.threads() * engine.info().batch.max;
  Crew crew(engine, own, jobs, report);
  {
    // Where they take turns they also take cores from the network, so there are more only if it has many.
    const int others = own.on_one_thread ? engine.threads() - 1 : std::clamp(engine.threads() / 2, 1, 8);
    std::vector<std::jthread> helpers(std::min<size_t>(others, jobs.size() - 1));
    for (std::jthread& helper : helpers) helper = std::jthread([&] { crew.Work(); });
    crew.Work();
  }
  crew.Finish();
}

}  // namespace assay::cli
