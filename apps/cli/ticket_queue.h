// Lets threads that work on batches side by side do one part of that work in the batches' order.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace assay::cli {

class TicketQueue {
 public:
  // Take tickets on one thread at a time. One that is destroyed passes its turn on, so that a batch that
  // fails does not hold up the rest for ever.
  class Ticket {
   public:
    explicit Ticket(TicketQueue& queue) : queue_(queue), number_(queue.issued_++) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() { Pass(); }

    // Returns once all earlier tickets have passed their turns on.
    void Wait() const {
      std::unique_lock lock(queue_.mutex_);
      queue_.moved_.wait(lock, [this] { return queue_.served_ >= number_; });
    }

    void Pass() const {
      Wait();
      const std::scoped_lock lock(queue_.mutex_);
      if (queue_.served_ == number_) ++queue_.served_;
      queue_.moved_.notify_all();
    }

   private:
    TicketQueue& queue_;
    int64_t number_;
  };

 private:
  int64_t issued_ = 0;
  std::mutex mutex_;
  std::condition_variable moved_;
  int64_t served_ = 0;
};

}  // namespace assay::cli
