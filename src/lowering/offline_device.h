// A device whose programs a vendor's compiler builds ahead of time, often on another machine: an NPU.
//
// The gate cannot run such a device during a build. It judges a simulation on the CPU instead, and the engine
// carries probes that are replayed on the real device when it is loaded.
#pragma once

#include "assay/build.h"
#include "lowering/lowering.h"
#include "verify/bound_model.h"

namespace assay {

struct OfflineProgram {
  Precompiled program;
  Findings compiler;  // To add to that check.
  Findings streams;   // To replace that check, if the program's scales could be read here.
};

class OfflineDevice {
 public:
  virtual ~OfflineDevice() = default;

  // Throws for options that the device cannot honour. `compiles` is false for `assay verify`.
  virtual void ValidateOptions(const BuildOptions& options, bool compiles) const = 0;
  // Returns all that its program depends on, besides the model, the samples and the options for any back end.
  virtual std::string Fingerprint(const BuildOptions& options) const = 0;
  // Returns lines to add to the error for a model whose shapes cannot be settled: what else the compiler
  // would refuse.
  virtual std::string FurtherObjections(const Graph& graph) const = 0;

  // Cuts the model between the device and its host, and lowers the device's part as the device would.
  virtual Lowering Simulate(const BoundModel& model, const BuildOptions& options,
                            const Progress& progress) const = 0;
  // Runs the vendor's compiler in a folder beside `engine`, or does as much of that as the options ask.
  virtual OfflineProgram Compile(const BoundModel& model, const Lowering& lowering,
                                 const BuildOptions& options, const std::filesystem::path& engine) const = 0;
};

// Returns null unless that back end is such a device.
const OfflineDevice* FindOfflineDevice(const std::string& backend);

}  // namespace assay
