// Threads for parallel loops that last microseconds.
//
// Workers spin while a Team exists, and a moment longer, and sleep otherwise, so a step starts without a
// wake-up and an idle engine uses no CPU. Each worker starts on its own share of a loop, which keeps a
// layer's output in the cache that reads it next, and then steals, so a descheduled worker delays nobody.
//
// Highway's pool cannot serve here: it forbids callers on several threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace assay {

class ThreadPool {
 public:
  // `threads` includes the thread that calls a loop.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }

 private:
  friend class Team;

  struct Loop {
    const void* body = nullptr;
    void (*call)(const void* body, int64_t task, int worker) = nullptr;
  };
  struct alignas(64) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };
  enum class Mode { kAsleep, kAwake, kStopping };

  void SetMode(Mode mode);
  void Run(int64_t tasks, Loop loop);
  void Work(int worker);
  void Serve(int worker);

  int process_;
  std::mutex owner_;
  Loop loop_;
  std::vector<Share> shares_;
  alignas(64) std::atomic<uint64_t> epoch_ = 0;  // Odd while a loop is open to workers.
  alignas(64) std::atomic<int> inside_ = 0;      // Workers that may be reading the loop.
  alignas(64) std::atomic<Mode> mode_ = Mode::kAsleep;
  std::vector<std::jthread> workers_;
};

// While an OnOneThread exists, Teams on this thread run their loops without the pool.
class OnOneThread {
 public:
  OnOneThread();
  OnOneThread(const OnOneThread&) = delete;
  OnOneThread& operator=(const OnOneThread&) = delete;
  ~OnOneThread();
};

// The use of a pool for one run. While another team has it, loops run on the caller's thread alone.
// Denormal floats, which cost a hundred cycles each, are flushed to zero for the team's lifetime.
class Team {
 public:
  explicit Team(ThreadPool& pool);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // Calls body(task, worker) for each task below `tasks`, with worker below the pool's size.
  // The body must not throw.
  template <typename Body>
  void ForEach(int64_t tasks, const Body& body) {
    if (tasks <= 1 || !ownership_ || is_alone_) {
      for (int64_t task = 0; task < tasks; ++task) body(task, 0);
      return;
    }
    pool_.Run(tasks, {&body, [](const void* erased, int64_t task, int worker) {
                        (*static_cast<const Body*>(erased))(task, worker);
                      }});
  }

  // Runs the loops in `work` on this thread only: for steps too small to be worth moving data between cores.
  template <typename Work>
  void Alone(const Work& work) {
    is_alone_ = true;
    work();
    is_alone_ = false;
  }

 private:
  bool is_alone_ = false;
  ThreadPool& pool_;
  std::unique_lock<std::mutex> ownership_;
  uint64_t callers_float_mode_;
};

}  // namespace assay
