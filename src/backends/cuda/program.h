// A graph on one device: what its sessions share.
#pragma once

#include <mutex>

#include "backends/backend.h"
#include "backends/cuda/schedule.h"

namespace assay::cuda {

class DeviceProgram final : public Program {
 public:
  struct Compiled {
    Schedule schedule;
    std::vector<TensorInfo> outputs;
  };

  // Plans and times the most common batch at once, and keeps that session for the first caller.
  DeviceProgram(const Device& device, Graph graph, const CompileOptions& options);

  std::unique_ptr<Session> NewSession() const override;
  std::string Cache() const override;

  const Device& device() const { return device_; }
  // The one input's shape, for a batch of pictures.
  Shape InputShape(int64_t batch) const;
  // Libraries bind their plans to a stream, so each session makes its own, from shared weights and choices.
  Compiled Compile(Stream& stream, const std::vector<Shape>& shapes) const;

 private:
  const Device& device_;
  Graph graph_;
  Evaluator evaluator_;
  mutable std::mutex mutex_;  // For all below.
  mutable Constants constants_;
  mutable Tuning tuning_;
  mutable std::unique_ptr<Session> spare_;
};

// session.cc. It is ready for those shapes.
std::unique_ptr<Session> MakeSession(const DeviceProgram& program, const std::vector<Shape>& shapes);

}  // namespace assay::cuda
