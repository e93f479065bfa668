#include "cli/batch_queue.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>

namespace assay::cli {
namespace {

std::exception_ptr Attempt(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

class Turns {
 public:
  explicit Turns(const std::function<BatchQueue::Work()>& next) : next_(next) {}

  void Work() {
    while (!has_ended_) {
      BatchQueue::Work work;
      std::unique_lock taking(taking_);
      if (has_ended_) return;
      const int64_t turn = started_++;
      std::exception_ptr failure = Attempt([&] { work = next_(); });
      if (!work) has_ended_ = true;
      taking.unlock();

      BatchQueue::Report report;
      if (work) failure = Attempt([&] { report = work(); });
      std::unique_lock reporting(reporting_);
      reported_.wait(reporting, [&] { return finished_ == turn; });
      if (report && !failure_) failure = Attempt(report);
      if (failure) has_ended_ = true;
      if (!failure_) failure_ = failure;
      ++finished_;
      reported_.notify_all();
    }
  }

  void Finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const std::function<BatchQueue::Work()>& next_;
  std::atomic<bool> has_ended_ = false;
  std::mutex taking_;
  int64_t started_ = 0;
  std::mutex reporting_;  // For all below.
  std::condition_variable reported_;
  int64_t finished_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

BatchQueue::BatchQueue(const Engine& engine, RunOptions options, int64_t pictures)
    : executor_(engine),
      options_(std::move(options)),
      demand_(executor_.DemandOf(pictures)),
      threads_(static_cast<int>(std::clamp<int64_t>(pictures, 1, executor_.Workers(demand_)))) {}

void BatchQueue::Run(const std::function<Work()>& next) const {
  Turns turns(next);
  {
    std::vector<std::jthread> helpers(threads_ - 1);
    for (std::jthread& helper : helpers) helper = std::jthread([&] { turns.Work(); });
    turns.Work();
  }
  turns.Finish();
}

std::vector<Outcome> BatchQueue::RunBatch(std::span<const PictureView> pictures) const {
  double waited = 0;
  const Stopwatch stopwatch;
  std::vector<Result> results = executor_.Run(pictures, options_, demand_, &waited);
  const double share = (stopwatch.Milliseconds() - waited) / static_cast<double>(pictures.size());
  std::vector<Outcome> outcomes;
  outcomes.reserve(results.size());
  for (Result& result : results) outcomes.push_back({.result = std::move(result), .run_ms = share});
  return outcomes;
}

}  // namespace assay::cli
