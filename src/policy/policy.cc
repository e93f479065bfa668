#include "assay/policy.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/action_table.h"
#include "engine/engine_state.h"
#include "policy/control_loop.h"

namespace assay {
namespace {

const Recipe& PolicyRecipeOf(const std::optional<Recipe>& recipe) {
  if (!recipe || !HasState(&*recipe))
    ThrowInvalid(R"(the engine is no policy: build it with a recipe that has task = "policy")");
  return *recipe;
}

}  // namespace

class Policy::State {
 public:
  State(const Engine& loaded, const PolicyOptions& options)
      : engine(loaded),
        recipe(PolicyRecipeOf(loaded.state_->first().recipe)),
        interface(DescribePolicy(recipe, engine.info().inputs, engine.info().outputs)),
        binding(loaded.state_->split ? *loaded.state_->split->head : loaded.state_->first().pipeline),
        loop(recipe, interface, binding, loaded.state_->split.get(), options) {
    binding.Run();  // The first run plans, and touches its memory.
    binding.Run();
  }

  Engine engine;
  const Recipe& recipe;
  PolicyInterface interface;
  Pipeline::Binding binding;  // Of the whole model, or of its head.
  ControlLoop loop;
};

Policy::Policy(const std::filesystem::path& path, const LoadOptions& options)
    : Policy(Engine(path, options)) {}
Policy::Policy(const Engine& engine) : Policy(engine, {}) {}
Policy::Policy(const Engine& engine, const PolicyOptions& options)
    : state_(std::make_unique<State>(engine, options)) {}
Policy::Policy(Policy&&) noexcept = default;
Policy& Policy::operator=(Policy&&) noexcept = default;
Policy::~Policy() = default;

const Engine& Policy::engine() const { return state_->engine; }
int Policy::action_size() const { return static_cast<int>(joints().size()); }
const std::vector<std::string>& Policy::cameras() const { return state_->interface.cameras; }
const std::vector<TensorInfo>& Policy::tensors() const { return state_->interface.tensors; }
const std::vector<TensorInfo>& Policy::optional_tensors() const { return state_->interface.optional_tensors; }
const std::vector<std::string>& Policy::joints() const { return state_->interface.joints; }
Tensor Policy::Chunk() const { return state_->loop.Chunk(); }
int Policy::queued() const { return state_->loop.queued(); }
const PolicyInterface& InterfaceOf(const Policy& policy) { return policy.state_->interface; }

StepReport Policy::Step(const Observation& observation, std::span<float> action) {
  return state_->loop.Step(observation, action);
}

StepReport Policy::Step(PictureView picture, std::span<float> action) {
  if (cameras().size() != 1)
    ThrowInvalid("the policy has {}, so give an Observation", Counted(std::ssize(cameras()), "camera"));
  const NamedPicture named = {cameras()[0], picture};
  return Step({.pictures = {&named, 1}}, action);
}

void Policy::Reset(std::span<const float> resting) { state_->loop.Reset(resting); }

Tensor ReadActions(const std::filesystem::path& path, const Policy& policy) {
  return ReadActionTable(path, policy.joints());
}

void WriteActions(const std::filesystem::path& path, const Policy& policy, const Tensor& actions) {
  if (actions.shape().size() != 2 || actions.shape()[1] != policy.action_size()) {
    ThrowInvalid("the actions have shape {}, not [steps, {}]", ToString(actions.shape()),
                 policy.action_size());
  }
  WriteFileAtomically(path, FormatActions(actions.As(DataType::kFloat32), policy.joints()));
}

}  // namespace assay
