#include "assay/policy.h"

#include <algorithm>
#include <cmath>

#include "base/element_type.h"
#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "datasets/action_table.h"
#include "engine/engine_state.h"
#include "policy/state.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// Enough to resize 16 megapixels. Pages that are never touched cost nothing.
constexpr size_t kScratchBytes = size_t{64} << 20;

const Recipe& PolicyRecipeOf(const std::optional<Recipe>& recipe) {
  if (!recipe || !HasState(&*recipe))
    ThrowInvalid(R"(the engine is no policy: build it with a recipe that has task = "policy")");
  return *recipe;
}

void RequireValues(std::span<const float> values, size_t count, std::string_view what) {
  if (values.size() != count)
    ThrowInvalid("'{}' has {}, but {} are needed: give exactly those", what,
                 Counted(std::ssize(values), "value"), count);
  if (!AllFinite(values)) ThrowInvalid("'{}' holds NaN or an infinity: give finite values", what);
}

// Pixels from 0 to 1 would reach a uint8 input as a black picture.
void RequireFit(std::span<const float> values, const TensorInfo& input) {
  if (IsFloat(input.type)) return;
  const std::string_view type = NameOf(input.type);
  const bool is_signed = type.starts_with("int");
  const double end = input.type == DataType::kBool
                         ? 2
                         : std::exp2((8.0 * static_cast<double>(SizeOf(input.type))) - (is_signed ? 1 : 0));
  for (const float value : values) {
    if (value == std::trunc(value) && value < end && value >= (is_signed ? -end : 0)) continue;
    ThrowInvalid("input '{}' takes {}, which cannot hold the given value {:g}: convert the values first",
                 input.name, type, value);
  }
}

// Each of `names` exactly once, and no other.
template <typename Item, typename Name>
void RequireNames(std::span<const Item> given, Name Item::* name, const std::vector<std::string>& names,
                  std::string_view kind) {
  for (const Item& item : given) {
    if (std::ranges::count(names, item.*name) > 0) continue;
    ThrowInvalid("the policy has no {} '{}'{}: it takes {}", kind, item.*name, Suggestion(item.*name, names),
                 QuotedList(names));
  }
  for (const std::string& needed : names) {
    const auto count = std::ranges::count(given, needed, name);
    if (count != 1)
      ThrowInvalid("the {} '{}' is {}: give it once", kind, needed, count == 0 ? "missing" : "given twice");
  }
}

std::vector<std::string> JointsOf(const Policy& policy) {
  return JointNames(policy.engine().info().labels, policy.action_size());
}

}  // namespace

class Policy::State {
 public:
  explicit State(const Engine& loaded)
      : engine(loaded),
        recipe_(PolicyRecipeOf(loaded.state_->first().recipe)),
        decoding_(recipe_.outputs.begin()->second),
        split_(loaded.state_->split.get()),
        binding_(split_ != nullptr ? *split_->head : loaded.state_->first().pipeline),
        output_(binding_.Values(recipe_.outputs.begin()->first).first(decoding_.normalization.mean.size())),
        action_(output_.size()) {
    for (const auto& [camera, inputs] : recipe_.cameras) AddCamera(camera, inputs);
    for (const TensorInfo& input : engine.info().inputs) AddValue(input, recipe_.inputs.at(input.name));
    clamped_.reserve(action_.size());
    binding_.Run();  // The first run plans, and touches its memory.
    binding_.Run();
  }

  int action_size() const { return static_cast<int>(action_.size()); }

  StepReport Step(const Observation& observation, std::span<float> action) {
    if (action.size() != action_.size())
      ThrowInvalid("the action's buffer has room for {}, but an action has {}: size it by action_size()",
                   action.size(), action_.size());
    Fill(observation);
    binding_.Run();
    Decode();
    for (FrameWindow& window : windows_) window.Commit();
    for (ActionHistory& history : histories_) history.Commit(action_);
    std::ranges::copy(action_, action.begin());
    return {clamped_};
  }

  void Reset(std::span<const float> resting) {
    for (const ActionHistory& history : histories_) {
      if (!resting.empty())
        RequireValues(resting, resting.size() == history.size() ? history.size() : action_.size(), "resting");
    }
    for (FrameWindow& window : windows_) window.Reset();
    for (ActionHistory& history : histories_) history.Reset(resting);
  }

  Engine engine;
  std::vector<std::string> cameras;
  std::vector<TensorInfo> tensors;

 private:
  struct Given {
    std::span<float> place;
    const Normalization* normalization;
  };

  void AddCamera(const std::string& camera, const std::vector<std::string>& inputs) {
    const bool is_encoded = split_ != nullptr && split_->encoders.contains(camera);
    cameras.push_back(camera);
    windows_.emplace_back(recipe_.inputs.at(inputs.front()).picture, inputs,
                          is_encoded ? &split_->encoders.at(camera) : nullptr, binding_);
  }

  void AddValue(TensorInfo input, const InputRecipe& value) {
    if (value.feed == Feed::kPicture) return;
    const std::span<float> place = binding_.Values(input.name);
    if (value.feed == Feed::kConstant) std::ranges::copy(value.values, place.begin());
    if (value.feed == Feed::kHistory) histories_.emplace_back(value.normalization, value.values, place);
    if (value.feed != Feed::kTensor) return;
    std::ranges::replace(input.shape, kOpen, 1);
    tensors.push_back(input);
    tensor_names_.push_back(input.name);
    given_.push_back({place, &value.normalization});
  }

  void Fill(const Observation& observation) {
    RequireNames(observation.pictures, &NamedPicture::camera, cameras, "camera");
    RequireNames(observation.tensors, &NamedValues::input, tensor_names_, "tensor");
    if (!observation.executed.empty()) RequireValues(observation.executed, action_.size(), "executed");

    for (const auto& [name, values] : observation.tensors) {
      const size_t index = std::ranges::find(tensor_names_, name) - tensor_names_.begin();
      const auto& [place, normalization] = given_[index];
      RequireValues(values, place.size(), name);
      const auto& [mean, deviation] = *normalization;
      for (size_t i = 0; i < place.size(); ++i)
        place[i] = (values[i] - mean[i % mean.size()]) / deviation[i % deviation.size()];
      // A mean and a std may be there to quantise the values, which are then meant to be rounded.
      if (std::ranges::equal(values, place)) RequireFit(values, tensors[index]);
    }
    for (const auto& [camera, picture] : observation.pictures) {
      std::pmr::monotonic_buffer_resource scratch(scratch_.get(), kScratchBytes);
      windows_[std::ranges::find(cameras, camera) - cameras.begin()].Fill(picture, &scratch);
    }
    for (ActionHistory& history : histories_) history.Fill(observation.executed);
  }

  // An infinity is refused before a limit could make it look like an action.
  void Decode() {
    clamped_.clear();
    for (int joint = 0; joint < action_size(); ++joint) {
      const float raw =
          (output_[joint] * decoding_.normalization.std[joint]) + decoding_.normalization.mean[joint];
      if (!std::isfinite(raw))
        ThrowInvalid(
            "the policy gave {} for joint {}, so there is no action for this step: check the observation and "
            "the recipe's mean and std",
            raw, joint);
      action_[joint] = decoding_.low.empty() ? raw : std::max(raw, decoding_.low[joint]);
      if (!decoding_.high.empty()) action_[joint] = std::min(action_[joint], decoding_.high[joint]);
      if (action_[joint] != raw) clamped_.push_back(joint);
    }
  }

  const Recipe& recipe_;
  const OutputRecipe& decoding_;  // Of the action.
  const FrameSplit* split_;
  Pipeline::Binding binding_;      // Of the whole model, or of its head.
  std::span<const float> output_;  // Of a model that predicts several steps, the first.
  std::vector<float> action_;
  std::vector<int> clamped_;
  std::vector<FrameWindow> windows_;  // In the order of `cameras`.
  std::vector<ActionHistory> histories_;
  std::vector<std::string> tensor_names_;
  std::vector<Given> given_;
  std::shared_ptr<void> scratch_ = AllocateAligned(kScratchBytes);
};

Policy::Policy(const std::filesystem::path& path, const LoadOptions& options)
    : Policy(Engine(path, options)) {}
Policy::Policy(const Engine& engine) : state_(std::make_unique<State>(engine)) {}
Policy::Policy(Policy&&) noexcept = default;
Policy& Policy::operator=(Policy&&) noexcept = default;
Policy::~Policy() = default;

const Engine& Policy::engine() const { return state_->engine; }
int Policy::action_size() const { return state_->action_size(); }
const std::vector<std::string>& Policy::cameras() const { return state_->cameras; }
const std::vector<TensorInfo>& Policy::tensors() const { return state_->tensors; }

StepReport Policy::Step(const Observation& observation, std::span<float> action) {
  return state_->Step(observation, action);
}

StepReport Policy::Step(PictureView picture, std::span<float> action) {
  if (cameras().size() != 1)
    ThrowInvalid("the policy has {}, so give an Observation", Counted(std::ssize(cameras()), "camera"));
  const NamedPicture named = {cameras()[0], picture};
  return Step({.pictures = {&named, 1}}, action);
}

void Policy::Reset(std::span<const float> resting) { state_->Reset(resting); }

Tensor ReadActions(const std::filesystem::path& path, const Policy& policy) {
  const std::string text = ReadTextFile(path);
  return WithContext(path.string(), [&] { return ParseActions(text, JointsOf(policy)); });
}

void WriteActions(const std::filesystem::path& path, const Policy& policy, const Tensor& actions) {
  if (actions.shape().size() != 2 || actions.shape()[1] != policy.action_size()) {
    ThrowInvalid("the actions have shape {}, not [steps, {}]", ToString(actions.shape()),
                 policy.action_size());
  }
  WriteFileAtomically(path, FormatActions(actions.As(DataType::kFloat32), JointsOf(policy)));
}

}  // namespace assay
