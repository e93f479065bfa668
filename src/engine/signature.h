// What a model takes and gives, with every dimension fixed but the batch.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/engine.h"

namespace assay {

struct Signature {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  BatchProfile batch;
  // The batch axis of each input that has one. Any other input is given whole to every run.
  std::map<std::string, int> input_batch_axes;
  // The batch axis of each output where that is not 0. It is -1 for an output that is the same for every
  // batch.
  std::map<std::string, int> output_batch_axes;
};

}  // namespace assay
