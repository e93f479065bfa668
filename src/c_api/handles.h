// The C interface's handles that more than one file needs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "assay/c_api.h"
#include "assay/engine.h"

struct assay_tensors {
  struct Entry {
    assay::TensorInfo info;
    std::optional<assay::Tensor> tensor;  // Empty in a list that only describes.
  };

  assay_tensors() = default;
  explicit assay_tensors(const std::vector<assay::TensorInfo>& described);

  // Replaces any tensor of that name.
  void Set(const std::string& name, const assay::Tensor& tensor);

  std::vector<Entry> entries;
};

struct assay_engine {
  assay::Engine engine;
  assay_tensors inputs;
  assay_tensors outputs;
  std::string task;
};

namespace assay {

// The caller frees it with assay_result_free.
assay_result* NewResultHandle(Result result);

}  // namespace assay
