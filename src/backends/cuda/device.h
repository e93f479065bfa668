// Memory and streams on a GPU, for the cuda and tensorrt back ends. nvidia/gpu.cc implements them with the
// CUDA runtime, and the tests implement them on the host.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "backends/cuda/kernel.h"

namespace assay::cuda {

// A CUDA stream: queued work runs asynchronously, in order. Every failure throws.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void Launch(const Kernel& kernel, uint32_t count) = 0;
  // Either pointer may be to host, pinned or device memory.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;
  virtual void Wait() = 0;

  // Captures what `work` queues as a CUDA graph, without running it. The result launches that graph.
  virtual std::function<void()> Record(const std::function<void()>& work) = 0;
  // Returns the milliseconds that the device spends on what `work` queues.
  virtual double Time(const std::function<void()>& work) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string Name() const = 0;
  // Both return memory aligned to 256 bytes. Kernels and the host can both write to pinned memory.
  virtual std::shared_ptr<void> Allocate(size_t bytes) const = 0;
  virtual std::shared_ptr<void> AllocatePinned(size_t bytes) const = 0;
  virtual std::unique_ptr<Stream> NewStream() const = 0;
};

// Stages the bytes through `pinned`, in pieces, so that each transfer overlaps the staging of the next.
inline void CopyToDevice(Stream& stream, std::span<const std::byte> bytes, char* pinned, char* on_device) {
  constexpr size_t kPiece = size_t{1} << 20;
  for (size_t done = 0; done < bytes.size(); done += kPiece) {
    const size_t count = std::min(kPiece, bytes.size() - done);
    std::memcpy(pinned + done, &bytes[done], count);
    stream.Copy(on_device + done, pinned + done, count);
  }
}

// Device or pinned memory that only grows.
class GrowingMemory {
 public:
  enum Kind : uint8_t { kDevice, kPinned };
  GrowingMemory(const Device& device, Kind kind) : device_(device), kind_(kind) {}

  bool Holds(int64_t bytes) const { return memory_ && bytes <= bytes_; }

  // Growing moves the memory, and loses its contents.
  void Reserve(int64_t bytes) {
    if (Holds(bytes)) return;
    memory_.reset();  // Freed first, so that the old and new blocks never coexist.
    memory_ = kind_ == kDevice ? device_.Allocate(bytes) : device_.AllocatePinned(bytes);
    bytes_ = bytes;
  }

  char* data() const { return static_cast<char*>(memory_.get()); }

 private:
  const Device& device_;
  Kind kind_;
  std::shared_ptr<void> memory_;
  int64_t bytes_ = 0;
};

}  // namespace assay::cuda
