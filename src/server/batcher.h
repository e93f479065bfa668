// One engine's queue. Whenever a worker is free it takes what is waiting, up to the engine's largest batch,
// so that a lone request is never delayed for company.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "assay/executor.h"
#include "assay/server.h"

namespace assay::server {

// A picture stays a file until a worker has it, so that the queue's memory is that of the requests.
struct PictureTask {
  std::string_view file;
  std::string name;  // May be empty.
  RunOptions options;
  std::function<std::string(PictureView, const Result&)> describe;  // Called by the worker.
};

class Batcher {
 public:
  Batcher(const Engine& engine, const ServerOptions& options);
  ~Batcher();

  // Both wait for their turn. They throw a Refusal if the queue is full, or that takes too long.
  NamedTensors Run(const NamedTensors& inputs);
  std::vector<std::string> Run(std::span<const PictureTask> pictures);

  const EngineInfo& info() const { return executor_.engine().info(); }
  int64_t waiting() const;
  int64_t batches() const { return batches_; }
  int64_t samples() const { return samples_; }

 private:
  // Either a picture or tensors. Its worker fills in the answer, and then keeps the promise.
  struct Task {
    const PictureTask* picture = nullptr;
    const NamedTensors* inputs = nullptr;
    int64_t rows = 1;
    std::string description;
    NamedTensors outputs;
    std::promise<void> done;
  };
  using Batch = std::span<Task* const>;

  static bool CanJoin(const Task& first, const Task& other);
  void Submit(std::span<Task> tasks);
  std::vector<Task*> Take();
  void Work();
  void RunApartOnFailure(Batch batch, Demand demand);
  void RunPictures(Batch batch, Demand demand);
  void RunTensors(Batch batch, Demand demand);

  Executor executor_;
  size_t capacity_;
  std::chrono::duration<double> timeout_;
  bool joins_tensors_;
  std::atomic<int64_t> batches_ = 0;
  std::atomic<int64_t> samples_ = 0;

  mutable std::mutex mutex_;  // For the next three.
  std::deque<Task*> queue_;
  int busy_ = 0;
  bool is_closing_ = false;
  std::condition_variable changed_;
  std::vector<std::jthread> workers_;
};

}  // namespace assay::server
