// A thread that runs a model while the control loop goes on.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "engine/tensor_binding.h"

namespace assay {

// Between Start and Finish, the model's tensors are the thread's. Neither allocates.
class BackgroundRun {
 public:
  explicit BackgroundRun(TensorBinding& model);
  BackgroundRun(const BackgroundRun&) = delete;
  BackgroundRun& operator=(const BackgroundRun&) = delete;
  ~BackgroundRun();

  bool is_started() const { return is_started_; }
  void Start();
  // Waits for the run, and throws what it threw. Returns whether it had to wait.
  bool Finish();
  // Waits for a run, if one was started, and ignores what came of it.
  void Discard();

 private:
  void Work();

  TensorBinding& model_;
  bool is_started_ = false;
  std::mutex mutex_;  // For the next three.
  bool is_running_ = false;
  bool is_closing_ = false;
  std::exception_ptr failure_;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace assay
