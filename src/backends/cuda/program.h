// A graph compiled for one GPU: the weights and tuning results that its sessions share.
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

  // Tunes for the minimum, optimal and maximum batch size, unless the cache has the results. Keeps the last
  // tuning session for the first call of NewSession.
  DeviceProgram(const DeviceWithLibraries& device, Graph graph, const CompileOptions& options);

  std::unique_ptr<Session> NewSession() const override;
  std::string Cache() const override;

  const DeviceWithLibraries& device() const { return device_; }
  // Returns the shape of the graph's only input, for a batch of pictures.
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

// Returns a session that is compiled for `shapes`, if any are given. Other shapes are planned at their first
// run, without tuning or run-time compilation.
std::unique_ptr<Session> MakeSession(const DeviceProgram& program, const std::vector<Shape>& shapes,
                                     Effort effort);

}  // namespace assay::cuda
