// An observation that a C caller gives part by part.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/policy.h"

namespace assay {

// All memory is reserved at the start, so only a failure allocates. The policy checks the values themselves.
class PendingObservation {
 public:
  explicit PendingObservation(const Policy& policy);

  // Each takes its argument's parts, not a span or a view, so that the old part is dropped before they are
  // checked.
  void SetTensor(std::string_view name, const float* values, size_t count);
  void SetExecuted(const float* action, size_t count);
  // Returns the camera's place, emptied.
  std::optional<PictureView>& EmptyCamera(std::string_view camera);

  // Returns the parts that were given, and forgets them. The result is valid until the next call of any
  // method.
  Observation Take();
  void Clear();

 private:
  struct Values {
    std::vector<float> values;
    bool is_given = false;

    void Set(std::string_view name, const float* given, size_t count);
  };

  std::vector<std::string> tensor_names_;
  std::vector<Values> tensors_;
  std::vector<std::string> camera_names_;
  std::vector<std::optional<PictureView>> pictures_;
  Values executed_;
  std::vector<NamedValues> taken_tensors_;
  std::vector<NamedPicture> taken_pictures_;
};

}  // namespace assay
