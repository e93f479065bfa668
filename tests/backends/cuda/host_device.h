// A Device on the host, which runs the very kernel bodies that the GPU gets.
//
// It is as unforgiving as it can be: new memory holds NaN, work is deferred until Wait, and the stand-ins for
// cuDNN and cuBLASLt know only what their problems state.
#pragma once

#include <utility>
#include <vector>

#include "backends/cuda/libraries.h"

namespace assay::cuda {

// Runs a kernel at once. It goes backwards, since a GPU promises no order.
void RunOnHost(const Kernel& kernel, uint32_t count);

class HostStream final : public Stream {
 public:
  void Queue(std::function<void()> work) { queue_.push_back(std::move(work)); }
  bool is_recording() const { return is_recording_; }

  void Launch(const Kernel& kernel, uint32_t count) override;
  void Copy(void* to, const void* from, size_t bytes) override;
  void Wait() override;
  std::function<void()> Record(const std::function<void()>& work) override;
  // Each launch counts as a millisecond, and none is run.
  double Time(const std::function<void()>& work) override;

 private:
  std::vector<std::function<void()>> queue_;
  bool is_recording_ = false;
};

// How much the stand-in libraries accept, so that each form of a convolution gets its turn.
enum class Accepts { kEverything, kDenseOnly, kUnfusedOnly, kNothing };

// What an engine of the stand-in for cuDNN is like.
struct HostEngine {
  enum Fault { kNone, kWrongAnswer, kWritesNothing, kFailsToRun, kFailsToPlan };

  bool uses_tensor_cores = true;
  bool needs_compiling = false;
  int launches = 1;  // Which is also its time.
  Fault fault = kNone;
  bool takes_fused = true;
};

class HostDevice final : public DeviceWithLibraries {
 public:
  // What the stand-in for cuDNN has been asked to do.
  struct Counts {
    int listed = 0;
    int compiled = 0;
  };

  explicit HostDevice(Accepts accepts, std::vector<HostEngine> engines = {HostEngine{}})
      : accepts_(accepts), engines_(std::move(engines)) {}

  std::string Name() const override { return "the host"; }
  std::shared_ptr<void> Allocate(size_t bytes) const override;
  std::shared_ptr<void> AllocatePinned(size_t bytes) const override { return Allocate(bytes); }
  std::unique_ptr<Stream> NewStream() const override { return std::make_unique<HostStream>(); }
  std::unique_ptr<Libraries> OpenLibraries(Stream& stream) const override;

  // Since the last call.
  Counts TakeCounts() { return std::exchange(counts_, {}); }

 private:
  Accepts accepts_;
  std::vector<HostEngine> engines_;
  mutable Counts counts_;
};

}  // namespace assay::cuda
