// ONNX Runtime at its best, as the yardstick.
//
// Assay's own `onnxruntime` back end is not used for this: a cost in our wrapper would flatter the ratio.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "assay/tensor.h"

namespace assay::bench {

// A fully optimised session that is told the inputs' exact shapes, and bound to those inputs.
class Peer {
 public:
  Peer(const std::filesystem::path& model, NamedTensors inputs, int threads);
  ~Peer();

  static std::string Version();

  void Run();
  // A copy of what the last run gave.
  NamedTensors Outputs() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay::bench
