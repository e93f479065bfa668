// One batch of pictures on the device: 8-bit pixels go up, and only results come down.
#pragma once

#include <span>
#include <vector>

#include "backends/cuda/device.h"
#include "backends/cuda/place.h"

namespace assay::cuda {

// Device memory with pinned memory of the same size beside it. It only grows.
struct Mirror {
  std::shared_ptr<void> on_device;
  std::shared_ptr<void> pinned;
  int64_t bytes = 0;

  void Reserve(const Device& device, int64_t needed);
  char* OnDevice(int64_t offset) const { return static_cast<char*>(on_device.get()) + offset; }
  char* OnHost(int64_t offset) const { return static_cast<char*>(pinned.get()) + offset; }
};

// Prepare, then the network, then Reduce. All of its arguments must outlive it.
class PictureRun {
 public:
  PictureRun(const Device& device, Stream& stream, Mirror& mirror, std::span<const PictureWork> pictures);

  // Each picture is on its way, and being resized, while the host copies the next.
  void Prepare(const Place& input, char* block);
  // Waits for the stream.
  std::vector<Tensor> Reduce(const Place& output, char* block);

 private:
  // Where one picture's parts lie in the mirror. All before `result` go up.
  struct Parts {
    int64_t pixels, across, down, levels, rows, columns, counter, result, end;
  };

  void Stage(const PictureWork& work, const Parts& parts) const;
  Tensor Collect(const PictureWork& work, const Parts& parts) const;

  Stream& stream_;
  Mirror& mirror_;
  std::span<const PictureWork> pictures_;
  std::vector<Parts> parts_;
};

}  // namespace assay::cuda
