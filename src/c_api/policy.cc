#include "assay/policy.h"

#include <algorithm>

#include "c_api/boundary.h"
#include "c_api/handles.h"
#include "c_api/pending_observation.h"

struct assay_policy {
  assay_policy(const assay::Engine& engine, const assay::PolicyOptions& options)
      : policy(engine, options),
        tensors(policy.tensors()),
        optional_tensors(policy.optional_tensors()),
        pending(policy),
        is_clamped(policy.action_size()) {}

  // The report's list of joints would not outlive a step that fails.
  void Keep(const assay::StepReport& report) {
    is_clamped.assign(is_clamped.size(), false);
    for (const int joint : report.clamped) is_clamped[joint] = true;
    has_new_chunk = report.has_new_chunk;
    has_waited = report.has_waited;
  }

  assay::Policy policy;
  assay_tensors tensors;
  assay_tensors optional_tensors;
  assay::PendingObservation pending;
  std::vector<bool> is_clamped;
  bool has_new_chunk = false;
  bool has_waited = false;
};

namespace {

const char* NameAt(const std::vector<std::string>& names, size_t index) {
  return index < names.size() ? names[index].c_str() : nullptr;
}

}  // namespace

assay_status assay_policy_open(const assay_engine* engine, int32_t background, int32_t seed,
                               assay_policy** policy) {
  return assay::Create(policy, "policy", [&] {
    if (background < ASSAY_FROM_RECIPE || background > 1)
      assay::ThrowInvalid("'background' is {}: give 0, 1 or ASSAY_FROM_RECIPE", background);
    if (seed < ASSAY_FROM_RECIPE)
      assay::ThrowInvalid("'seed' is {}: give 0 or more, or ASSAY_FROM_RECIPE", seed);
    assay::PolicyOptions options;
    if (background != ASSAY_FROM_RECIPE) options.background = background == 1;
    if (seed != ASSAY_FROM_RECIPE) options.seed = seed;
    return std::make_unique<assay_policy>(assay::NotNull(engine, "engine")->engine, options);
  });
}

void assay_policy_free(assay_policy* policy) { delete policy; }

size_t assay_policy_action_size(const assay_policy* policy) {
  return policy == nullptr ? 0 : policy->policy.action_size();
}

const char* assay_policy_joint(const assay_policy* policy, size_t index) {
  return policy == nullptr ? nullptr : NameAt(policy->policy.joints(), index);
}

size_t assay_policy_camera_count(const assay_policy* policy) {
  return policy == nullptr ? 0 : policy->policy.cameras().size();
}

const char* assay_policy_camera(const assay_policy* policy, size_t index) {
  return policy == nullptr ? nullptr : NameAt(policy->policy.cameras(), index);
}

const assay_tensors* assay_policy_tensors(const assay_policy* policy) {
  return policy == nullptr ? nullptr : &policy->tensors;
}

const assay_tensors* assay_policy_optional_tensors(const assay_policy* policy) {
  return policy == nullptr ? nullptr : &policy->optional_tensors;
}

assay_status assay_policy_set_tensor(assay_policy* policy, const char* name, const float* values,
                                     size_t count) {
  return assay::Guarded([&] {
    assay::NotNull(policy, "policy")->pending.SetTensor(assay::NotNull(name, "name"), values, count);
  });
}

assay_status assay_policy_set_picture(assay_policy* policy, const char* camera, const uint8_t* pixels,
                                      int32_t width, int32_t height, ptrdiff_t row_stride,
                                      assay_pixel_format format) {
  return assay::Guarded([&] {
    auto& place = assay::NotNull(policy, "policy")->pending.EmptyCamera(assay::NotNull(camera, "camera"));
    place = assay::PictureOf(pixels, width, height, row_stride, format);
  });
}

assay_status assay_policy_set_executed(assay_policy* policy, const float* action, size_t count) {
  return assay::Guarded([&] { assay::NotNull(policy, "policy")->pending.SetExecuted(action, count); });
}

assay_status assay_policy_step(assay_policy* policy, float* action, size_t count) {
  return assay::Guarded([&] {
    const assay::Observation observation = assay::NotNull(policy, "policy")->pending.Take();
    policy->Keep(policy->policy.Step(observation, assay::SpanOf(action, count, "action")));
  });
}

int32_t assay_policy_was_clamped(const assay_policy* policy, size_t joint) {
  return policy != nullptr && joint < policy->is_clamped.size() && policy->is_clamped[joint] ? 1 : 0;
}

int32_t assay_policy_has_new_chunk(const assay_policy* policy) {
  return policy != nullptr && policy->has_new_chunk ? 1 : 0;
}

int32_t assay_policy_has_waited(const assay_policy* policy) {
  return policy != nullptr && policy->has_waited ? 1 : 0;
}

size_t assay_policy_queued(const assay_policy* policy) {
  return policy == nullptr ? 0 : policy->policy.queued();
}

assay_status assay_policy_chunk(const assay_policy* policy, float* actions, size_t capacity, size_t* steps) {
  return assay::Guarded([&] {
    const assay::Tensor chunk = assay::NotNull(policy, "policy")->policy.Chunk();
    const std::span<const float> values = chunk.values<float>();
    *assay::NotNull(steps, "steps") = chunk.shape()[0];
    if (actions == nullptr) return;
    if (capacity < values.size())
      assay::ThrowInvalid("'actions' has room for {} values, but the chunk has {}", capacity, values.size());
    std::ranges::copy(values, actions);
  });
}

assay_status assay_policy_reset(assay_policy* policy, const float* resting, size_t count) {
  return assay::Guarded([&] {
    assay::NotNull(policy, "policy")->policy.Reset(assay::SpanOf(resting, count, "resting"));
    policy->pending.Clear();
    policy->Keep({});
  });
}
