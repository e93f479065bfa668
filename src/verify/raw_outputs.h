// The model and the engine, cut short before whatever would hide a response.
//
// A final sigmoid or softmax saturates, an argmax keeps only the winner, and suppression of boxes leaves
// nothing at all on made-up data.
#pragma once

#include <memory>

#include "verify/check_context.h"

namespace assay {

class RawOutputs {
 public:
  explicit RawOutputs(CheckContext& context);

  struct Pair {
    NamedTensors model;
    NamedTensors engine;
  };

  Pair Run(const NamedTensors& inputs);
  // Kept, and free where nothing had to be cut.
  const Pair& OfSample(size_t index);

 private:
  CheckContext& context_;
  Manifest manifest_;
  std::optional<Runtime> source_;  // Both are empty if the outputs are raw already.
  std::unique_ptr<Pipeline> engine_;
  std::map<size_t, Pair> samples_;
};

}  // namespace assay
