// Stopping long work from outside, as Ctrl-C does.
#pragma once

#include <functional>

namespace assay {

// While it exists, Assay's work on this thread calls `poll` about twenty times a second. Whatever `poll`
// throws comes out of the interrupted call, which leaves files and engines as they were.
class Interruptible {
 public:
  explicit Interruptible(std::function<void()> poll);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  std::function<void()> outer_;
};

}  // namespace assay
