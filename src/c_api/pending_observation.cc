#include "c_api/pending_observation.h"

#include <algorithm>

#include "base/text.h"
#include "c_api/boundary.h"

namespace assay {
namespace {

size_t IndexOfName(const std::vector<std::string>& names, std::string_view name, std::string_view kind) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  ThrowInvalid("the policy has no {} '{}'{}: it takes {}", kind, name, Suggestion(name, names),
               names.empty() ? "none" : QuotedList(names));
}

}  // namespace

PendingObservation::PendingObservation(const Policy& policy)
    : camera_names_(policy.cameras()),
      pictures_(camera_names_.size()),
      executed_{std::vector<float>(policy.action_size())} {
  for (const auto* list : {&policy.tensors(), &policy.optional_tensors()}) {
    for (const TensorInfo& tensor : *list) {
      tensor_names_.push_back(tensor.name);
      tensors_.push_back({std::vector<float>(ElementCount(tensor.shape))});
    }
  }
  taken_tensors_.reserve(tensors_.size());
  taken_pictures_.reserve(pictures_.size());
}

void PendingObservation::Values::Set(std::string_view name, const float* given, size_t count) {
  is_given = false;
  if (count != values.size())
    ThrowInvalid("'{}' takes {}, but the count is {}: give exactly those", name,
                 Counted(std::ssize(values), "value"), count);
  std::ranges::copy(SpanOf(given, count, name), values.begin());
  is_given = true;
}

void PendingObservation::SetTensor(std::string_view name, const float* values, size_t count) {
  tensors_[IndexOfName(tensor_names_, name, "tensor")].Set(name, values, count);
}

void PendingObservation::SetExecuted(const float* action, size_t count) {
  executed_.Set("executed", action, count);
}

std::optional<PictureView>& PendingObservation::EmptyCamera(std::string_view camera) {
  return pictures_[IndexOfName(camera_names_, camera, "camera")] = std::nullopt;
}

Observation PendingObservation::Take() {
  taken_tensors_.clear();
  taken_pictures_.clear();
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].is_given) taken_tensors_.push_back({tensor_names_[i], tensors_[i].values});
  }
  for (size_t i = 0; i < pictures_.size(); ++i) {
    if (pictures_[i]) taken_pictures_.push_back({camera_names_[i], *pictures_[i]});
  }
  Observation observation = {.pictures = taken_pictures_, .tensors = taken_tensors_};
  if (executed_.is_given) observation.executed = executed_.values;
  Clear();
  return observation;
}

void PendingObservation::Clear() {
  for (Values& tensor : tensors_) tensor.is_given = false;
  std::ranges::fill(pictures_, std::nullopt);
  executed_.is_given = false;
}

}  // namespace assay
