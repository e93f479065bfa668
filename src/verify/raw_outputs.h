// The model and the engine, cut before any last nodes that would hide their response to an input.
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
  // Remembers its results, and runs nothing where the graph did not have to be cut.
  const Pair& OfSample(size_t index);

 private:
  CheckContext& context_;
  std::optional<Runtime> source_;  // Both are empty if the outputs are raw already.
  std::unique_ptr<Pipeline> engine_;
  std::map<size_t, Pair> samples_;
};

}  // namespace assay
