// Pre- and postprocessing of one batch on the device: 8-bit pixels are uploaded, and only results downloaded.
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

// Call Prepare, run the network, then call Reduce. The constructor's arguments must outlive the object.
class PictureRun {
 public:
  PictureRun(const Device& device, Stream& stream, Mirror& mirror, std::span<const PictureWork> pictures);

  // Uploads and resizes each picture while the host stages the next.
  void Prepare(const Place& input, char* block);
  // Waits for the stream.
  std::vector<Tensor> Reduce(const Place& output, char* block);

 private:
  // The offsets of one picture's parts in the mirror. The parts before `result` are uploaded.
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
