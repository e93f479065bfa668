#include "policy/background_run.h"

namespace assay {

BackgroundRun::BackgroundRun(TensorBinding& model) : model_(model), thread_(&BackgroundRun::Work, this) {}

BackgroundRun::~BackgroundRun() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void BackgroundRun::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_running_ || is_closing_; });
    if (is_closing_) return;
    lock.unlock();
    std::exception_ptr failure;
    try {
      model_.Run();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    is_running_ = false;
    changed_.notify_all();
  }
}

void BackgroundRun::Start() {
  {
    const std::scoped_lock lock(mutex_);
    is_started_ = is_running_ = true;
  }
  changed_.notify_all();
}

void BackgroundRun::Discard() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_running_; });
  is_started_ = false;
}

bool BackgroundRun::Finish() {
  std::unique_lock lock(mutex_);
  const bool waits = is_running_;
  changed_.wait(lock, [&] { return !is_running_; });
  is_started_ = false;
  if (failure_) std::rethrow_exception(failure_);
  return waits;
}

}  // namespace assay
