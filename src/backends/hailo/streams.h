// Matching a stage's tensors with a network's streams, by name and never by position.
#pragma once

#include <optional>

#include "assay/tensor.h"
#include "backends/hailo/device.h"
#include "backends/precompiled.h"

namespace assay::hailo {

// One tensor, and the stream that carries it.
class Link {
 public:
  // `shape` is that of one sample. Throws if the stream cannot hold it.
  Link(StreamInfo info, Shape shape, Stream stream);

  const Shape& shape() const { return shape_; }
  size_t size() const { return stream_.frame.size(); }

  void Send(std::span<const float> sample) const;
  void Receive(std::span<float> sample) const;

  // Returns a fault if the stream's scale does not suit the calibrated range.
  std::optional<StreamFault> Audit(bool is_output) const;

 private:
  StreamInfo info_;
  Shape shape_;
  Stream stream_;
  int64_t planes_ = 1;  // Above 1 where the tensor has its channels first.
};

// Returns a link for each of `wanted`, in order. Throws unless tensors and streams match one to one.
std::vector<Link> LinkByName(std::span<const StreamInfo> wanted, std::span<const Shape> shapes,
                             std::span<const Stream> streams);

}  // namespace assay::hailo
