#include "base/thread_pool.h"

#include <hwy/cache_control.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "base/stopwatch.h"

namespace assay {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushDenormals = 0x8040;  // MXCSR's FTZ and DAZ.
uint64_t FloatMode() { return _mm_getcsr(); }
void SetFloatMode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushDenormals = uint64_t{1} << 24;  // FPCR's FZ.
uint64_t FloatMode() { return __builtin_aarch64_get_fpcr(); }
void SetFloatMode(uint64_t mode) { __builtin_aarch64_set_fpcr(static_cast<unsigned>(mode)); }
#else
constexpr uint64_t kFlushDenormals = 0;
uint64_t FloatMode() { return 0; }
void SetFloatMode(uint64_t) {}
#endif

thread_local constinit int solitude = 0;

constexpr double kLingerMilliseconds = 0.2;

// After some tens of microseconds the thread that we wait for probably needs our core.
template <typename Condition>
void SpinUntil(const Condition& done) {
  constexpr int kSpinsBeforeYielding = 2000;
  for (int spins = 0; !done();) {
    if (spins < kSpinsBeforeYielding) {
      ++spins;
      hwy::Pause();
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) : process_(getpid()), shares_(threads) {
  try {
    for (int worker = 1; worker < threads; ++worker) workers_.emplace_back([this, worker] { Serve(worker); });
  } catch (...) {
    SetMode(Mode::kStopping);
    throw;
  }
}

ThreadPool::~ThreadPool() {
  SetMode(Mode::kStopping);
  // A forked process has none of the workers. Its loops still finish, on the caller's thread.
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): they can be neither joined nor detached.
  if (getpid() != process_) new (std::nothrow) std::vector(std::move(workers_));
}

void ThreadPool::SetMode(Mode mode) {
  mode_ = mode;
  if (mode != Mode::kAsleep) mode_.notify_all();
}

void ThreadPool::Run(int64_t tasks, Loop loop) {
  loop_ = loop;
  for (int worker = 0; worker < size(); ++worker) {
    shares_[worker].next.store(tasks * worker / size(), std::memory_order_relaxed);
    shares_[worker].end = tasks * (worker + 1) / size();
  }
  ++epoch_;
  Work(0);
  // Every task is taken. Once the loop is closed, those inside it are finishing their last.
  ++epoch_;
  SpinUntil([&] { return inside_ == 0; });
}

void ThreadPool::Work(int worker) {
  for (int i = 0; i < size(); ++i) {
    Share& share = shares_[(worker + i) % size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
      if (task < share.end) loop_.call(loop_.body, task, worker);
    }
  }
}

void ThreadPool::Serve(int worker) {
  SetFloatMode(FloatMode() | kFlushDenormals);
  uint64_t served = 0;
  while (mode_ != Mode::kStopping) {
    // Waking takes longer than a small layer, so a run that follows at once should find us awake.
    if (mode_ == Mode::kAsleep) {
      const Stopwatch idle;
      SpinUntil([&] { return mode_ != Mode::kAsleep || idle.milliseconds() > kLingerMilliseconds; });
      mode_.wait(Mode::kAsleep);
    }
    uint64_t epoch = served;
    const auto is_new_loop = [&] { return epoch % 2 == 1 && epoch != served; };
    SpinUntil([&] {
      epoch = epoch_;
      return is_new_loop() || mode_ != Mode::kAwake;
    });
    if (!is_new_loop()) continue;
    served = epoch;
    ++inside_;
    if (epoch_ == epoch) Work(worker);
    --inside_;
  }
}

OnOneThread::OnOneThread() { ++solitude; }
OnOneThread::~OnOneThread() { --solitude; }

Team::Team(ThreadPool& pool)
    : pool_(pool), ownership_(pool.owner_, std::defer_lock), callers_float_mode_(FloatMode()) {
  SetFloatMode(callers_float_mode_ | kFlushDenormals);
  if (pool.size() > 1 && solitude == 0 && ownership_.try_lock()) pool.SetMode(ThreadPool::Mode::kAwake);
}

Team::~Team() {
  if (ownership_) pool_.SetMode(ThreadPool::Mode::kAsleep);
  SetFloatMode(callers_float_mode_);
}

}  // namespace assay
