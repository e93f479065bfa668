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

  // Times the least, the most common and the greatest batch, unless the cache has their choices. Keeps a
  // session for the first caller.
  DeviceProgram(const DeviceWithLibraries& device, Graph graph, const CompileOptions& options);

  std::unique_ptr<Session> NewSession() const override;
  std::string Cache() const override;

  const DeviceWithLibraries& device() const { return device_; }
  // The one input's shape, for a batch of pictures.
  Shape InputShape(int64_t batch) const;
  // Each session makes its own schedule, from shared weights and choices.
  Compiled Compile(Stream& stream, Libraries& libraries, const std::vector<Shape>& shapes,
                   Effort effort) const;

 private:
  const DeviceWithLibraries& device_;
  Graph graph_;
  Evaluator evaluator_;
  int64_t most_workspace_;
  mutable std::mutex mutex_;  // For all below.
  mutable Constants constants_;
  mutable ConvChoices choices_;
  mutable std::unique_ptr<Session> spare_;
};

// session.cc. The session is ready for those shapes, if any. Other shapes are planned when they come, without
// timing or compiling anything.
std::unique_ptr<Session> MakeSession(const DeviceProgram& program, const std::vector<Shape>& shapes,
                                     Effort effort);

}  // namespace assay::cuda
