#include "server/batcher.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/batching.h"
#include "server/message.h"

namespace assay::server {
namespace {

bool HasDynamicBatch(const TensorInfo& tensor) {
  return !tensor.shape.empty() && tensor.shape[0] == kOpen && std::ranges::count(tensor.shape, kOpen) == 1;
}

// The count of samples, where all inputs agree on one. Otherwise the engine will say what is wrong.
int64_t RowsOf(const NamedTensors& inputs) {
  int64_t rows = 0;
  for (const auto& [name, tensor] : inputs) {
    if (tensor.shape().empty() || tensor.shape()[0] == 0 || (rows > 0 && tensor.shape()[0] != rows)) return 0;
    rows = tensor.shape()[0];
  }
  return rows;
}

Picture Decode(const PictureTask& task) {
  const auto decode = [&] {
    return WithAdvice("curl sends a file unchanged with --data-binary @FILE, or -F file=@FILE",
                      [&] { return DecodePicture(std::as_bytes(std::span(task.file))); });
  };
  return task.name.empty() ? decode() : WithContext(task.name, decode);
}

}  // namespace

Batcher::Batcher(const Engine& engine, const ServerOptions& options)
    : executor_(engine),
      capacity_(options.queue),
      timeout_(options.timeout),
      joins_tensors_(std::ranges::all_of(info().inputs, HasDynamicBatch) &&
                     std::ranges::all_of(info().outputs, HasDynamicBatch)) {
  for (int i = 0; i < executor_.Workers(Demand::kHigh); ++i) workers_.emplace_back([this] { Work(); });
}

Batcher::~Batcher() {
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
  changed_.notify_all();
}

int64_t Batcher::waiting() const {
  const std::scoped_lock lock(mutex_);
  return std::ssize(queue_);
}

NamedTensors Batcher::Run(const NamedTensors& inputs) {
  Task task = {.inputs = &inputs, .rows = joins_tensors_ ? RowsOf(inputs) : 0};
  Submit({&task, 1});
  return std::move(task.outputs);
}

std::vector<std::string> Batcher::Run(std::span<const PictureTask> pictures) {
  if (pictures.size() > capacity_)
    throw Refusal(kTooLarge,
                  Format("{} pictures are more than the queue's {}: send fewer", pictures.size(), capacity_));
  std::vector<Task> tasks(pictures.size());
  for (size_t i = 0; i < tasks.size(); ++i) tasks[i].picture = &pictures[i];
  Submit(tasks);
  std::vector<std::string> descriptions;
  descriptions.reserve(tasks.size());
  for (Task& task : tasks) descriptions.push_back(std::move(task.description));
  return descriptions;
}

// The tasks are the caller's, so it returns only once no worker can touch them.
void Batcher::Submit(std::span<Task> tasks) {
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  std::vector<std::future<void>> futures;
  for (Task& task : tasks) futures.push_back(task.done.get_future());
  {
    const std::scoped_lock lock(mutex_);
    if (queue_.size() + tasks.size() > capacity_)
      throw Refusal(kUnavailable, Format("the queue is full, with {} requests: try again", queue_.size()));
    for (Task& task : tasks) queue_.push_back(&task);
    changed_.notify_all();
  }
  bool is_late = false;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (futures[i].wait_until(deadline) == std::future_status::ready) continue;
    std::unique_lock lock(mutex_);
    const bool was_waiting = std::erase(queue_, &tasks[i]) > 0;
    lock.unlock();
    if (!was_waiting) futures[i].wait();
    is_late = is_late || was_waiting;
  }
  if (is_late)
    throw Refusal(kUnavailable,
                  Format("the request waited {:g} s in the queue: try again", timeout_.count()));
  for (std::future<void>& future : futures) future.get();
}

bool Batcher::CanJoin(const Task& first, const Task& other) {
  if (first.picture != nullptr && other.picture != nullptr) {
    const RunOptions& a = first.picture->options;
    const RunOptions& b = other.picture->options;
    return a.top == b.top && a.confidence == b.confidence && a.iou == b.iou;
  }
  const auto is_alike = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.type() == b.second.type() &&
           std::ranges::equal(std::span(a.second.shape()).subspan(1), std::span(b.second.shape()).subspan(1));
  };
  return first.inputs != nullptr && other.inputs != nullptr && first.rows > 0 && other.rows > 0 &&
         std::ranges::equal(*first.inputs, *other.inputs, is_alike);
}

// Workers that run side by side share what is waiting, since a batch is little faster on one core.
std::vector<Batcher::Task*> Batcher::Take() {
  const int64_t idle = executor_.engine().RunsSideBySide() ? std::ssize(workers_) - busy_ : 1;
  const size_t fair = (std::ssize(queue_) + idle - 1) / idle;
  std::vector<Task*> batch;
  int64_t rows = 0;
  for (auto task = queue_.begin(); task != queue_.end() && batch.size() < fair && rows < info().batch.max;) {
    if (batch.empty() || (CanJoin(*batch[0], **task) && rows + (*task)->rows <= info().batch.max)) {
      rows += (*task)->rows;
      batch.push_back(*task);
      task = queue_.erase(task);
    } else {
      ++task;
    }
  }
  return batch;
}

void Batcher::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const std::vector<Task*> batch = Take();
    const Demand demand = busy_ > 0 || !queue_.empty() ? Demand::kHigh : Demand::kLow;
    ++busy_;
    lock.unlock();
    RunApartOnFailure(batch, demand);
    lock.lock();
    --busy_;
  }
}

// One bad request must not cost the others of its batch their answers.
void Batcher::RunApartOnFailure(Batch batch, Demand demand) {
  std::exception_ptr failure;
  try {
    batch[0]->picture != nullptr ? RunPictures(batch, demand) : RunTensors(batch, demand);
    ++batches_;
    for (const Task* task : batch) samples_ += std::max<int64_t>(task->rows, 1);
  } catch (...) {
    failure = std::current_exception();
  }
  for (size_t i = 0; i < batch.size(); ++i) {
    if (failure && batch.size() > 1) {
      RunApartOnFailure(batch.subspan(i, 1), demand);
      continue;
    }
    // The task may be gone as soon as the promise is kept.
    std::promise<void> done = std::move(batch[i]->done);
    failure ? done.set_exception(std::exchange(failure, nullptr)) : done.set_value();
  }
}

void Batcher::RunPictures(Batch batch, Demand demand) {
  std::vector<Picture> pictures;
  for (size_t bytes = 0; pictures.size() < batch.size() && bytes < Executor::kMostBatchBytes;
       bytes += pictures.back().pixels.size())
    pictures.push_back(Decode(*batch[pictures.size()]->picture));
  const std::vector<Result> results = executor_.Run(
      std::vector<PictureView>(pictures.begin(), pictures.end()), batch[0]->picture->options, demand);
  for (size_t i = 0; i < results.size(); ++i)
    batch[i]->description = batch[i]->picture->describe(pictures[i], results[i]);
  pictures.clear();
  if (results.size() < batch.size()) RunPictures(batch.subspan(results.size()), demand);
}

void Batcher::RunTensors(Batch batch, Demand demand) {
  NamedTensors inputs = *batch[0]->inputs;
  if (batch.size() == 1) {
    batch[0]->outputs = executor_.Run(inputs, demand);
    return;
  }
  for (auto& [name, tensor] : inputs) {
    std::vector<Tensor> parts;
    for (const Task* task : batch) parts.push_back(task->inputs->at(name));
    tensor = Concatenate(parts, 0);
  }
  const NamedTensors outputs = executor_.Run(inputs, demand);
  if (RowsOf(outputs) != RowsOf(inputs)) ThrowUnsupported("the outputs have no row for each sample");
  for (int64_t first = 0; Task* task : batch) {
    for (const auto& [name, tensor] : outputs) task->outputs[name] = tensor.Rows(first, task->rows);
    first += task->rows;
  }
}

}  // namespace assay::server
