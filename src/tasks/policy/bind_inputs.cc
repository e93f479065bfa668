#include "tasks/policy/bind_inputs.h"

#include <set>
#include <utility>

#include "base/element_type.h"
#include "tasks/keys.h"

namespace assay {
namespace {

// "h_out" for "h_in". Empty for any other name.
std::string PartnerOf(const std::string& input) {
  return input.ends_with("_in") ? input.substr(0, input.size() - 2) + "out" : "";
}

void CheckSteps(int steps, const TensorInfo& input) {
  const Shape& shape = input.shape;
  if (steps == 1) return;
  const auto axes = std::ranges::count_if(shape, [](int64_t length) { return length > 1; });
  const auto first = std::ranges::find_if(shape, [](int64_t length) { return length > 1; });
  if (axes > 1 ? *first == steps : SampleSize(input) % steps == 0) return;
  ThrowInvalid(
      "input '{}' is {}, but a history of steps = {} is [batch, {}, ...], or flat with a multiple of {} "
      "values: check its steps",
      input.name, ToString(shape), steps, steps, steps);
}

void BindTerms(InputRecipe& value, const TensorInfo& input, int joints) {
  int64_t left = SampleSize(input);
  Term* open = nullptr;
  for (Term& term : value.terms) {
    if (term.is_last_action || term.has_joints) {
      if (term.size != 0 && term.size != joints)
        ThrowInvalid("the term '{}' has size = {}, but the action has {}: remove its size", term.name,
                     term.size, Counted(joints, "joint"));
      term.size = joints;
    }
    if (const size_t listed = std::max(term.offset.size(), term.scale.size()); term.size == 0 && listed > 1)
      term.size = static_cast<int>(listed);
    if (term.size == 0 && open != nullptr)
      ThrowInvalid(
          "neither the term '{}' nor '{}' has a size, and only one can take what is left: give a size",
          open->name, term.name);
    if (term.size == 0) open = &term;
    left -= int64_t{term.size} * term.steps;
  }
  if (open != nullptr && left > 0 && left % open->steps == 0)
    open->size = static_cast<int>(std::exchange(left, 0) / open->steps);
  if (left != 0 || (open != nullptr && open->size == 0)) {
    ThrowInvalid("input '{}' {} has {}, but its terms' sizes and steps make {}{}: check them", input.name,
                 ToString(input.shape), Counted(SampleSize(input), "value"), SampleSize(input) - left,
                 open != nullptr ? Format(" without '{}'", open->name) : "");
  }
  if (value.history.layout == HistoryLayout::kByFrame) CheckSteps(value.terms[0].steps, input);
  for (Term& term : value.terms) {
    const TensorInfo own = {term.name, input.type, {term.size}};
    if (term.offset.size() > 1) Spread(term.offset, term.size, "offset", own);
    if (term.scale.size() > 1) Spread(term.scale, term.size, "scale", own);
  }
}

void BindValue(InputRecipe& value, const TensorInfo& input, const Normalization& of_action) {
  if (value.feed == Feed::kConstant) Spread(value.values, SampleSize(input), "value", input);
  if (value.feed == Feed::kNoise && !IsFloat(input.type))
    ThrowInvalid("input '{}' holds {}, but noise is floats: check its feed", input.name, NameOf(input.type));
  if (value.feed == Feed::kTensor && value.terms.empty()) {
    CheckSteps(value.history.steps, input);
    const int64_t last = std::min(SampleSize(input) / value.history.steps,
                                  input.shape.size() < 2 ? SampleSize(input) : input.shape.back());
    // One number stays one, so that the stored recipe stays short.
    if (value.normalization.mean.size() > 1) Spread(value.normalization.mean, last, "mean", input);
    if (value.normalization.std.size() > 1) Spread(value.normalization.std, last, "std", input);
  }
  if (value.feed != Feed::kHistory) return;
  value.normalization = of_action;
  const int64_t joints = std::ssize(of_action.mean);
  if (input.shape.size() < 2 ||
      (input.shape.size() == 2 ? input.shape[1] % joints != 0 : input.shape.back() != joints)) {
    ThrowInvalid("input '{}' is {}, but a history of {} is [batch, steps, {}]: check its feed", input.name,
                 ToString(input.shape), Counted(joints, "joint"), joints);
  }
  Spread(value.values, joints, "rest", input);
}

// The caller gives cameras, tensors and terms by name. Two inputs may share a term.
void RequireDistinctNames(const Recipe& recipe) {
  for (const auto& [input, value] : recipe.inputs) {
    std::set<std::string> own;
    for (const Term& term : value.terms) {
      if (term.is_last_action) continue;
      const bool is_other = recipe.cameras.contains(term.name) ||
                            (recipe.inputs.contains(term.name) && recipe.inputs.at(term.name).terms.empty());
      if (is_other || !own.insert(term.name).second)
        ThrowInvalid(
            "the term '{}' of input '{}' has the name of another term, an input or a camera: rename it",
            term.name, input);
    }
  }
}

}  // namespace

void Spread(std::vector<float>& numbers, int64_t count, std::string_view key, const TensorInfo& tensor) {
  if (numbers.size() == 1) numbers.assign(count, float{numbers[0]});
  if (numbers.empty() || std::ssize(numbers) == count) return;
  ThrowInvalid("'{}' has {} for '{}' {}, which needs 1 or {}", key, Counted(std::ssize(numbers), "number"),
               tensor.name, ToString(tensor.shape), count);
}

void BindStates(Recipe& recipe, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs) {
  for (const TensorInfo& input : inputs) {
    const auto partner = std::ranges::find(outputs, PartnerOf(input.name), &TensorInfo::name);
    if (partner != outputs.end() && partner->shape == input.shape && outputs.size() > 1 &&
        !recipe.outputs.contains(partner->name))
      recipe.inputs.try_emplace(input.name, InputRecipe{Feed::kState});
  }
  for (auto& [name, value] : recipe.inputs) {
    if (value.feed != Feed::kState) continue;
    const TensorInfo& input = Named(inputs, name, "input");
    if (value.from.empty()) value.from = PartnerOf(name);
    if (value.from.empty())
      ThrowInvalid("the state '{}' needs from = \"OUTPUT\", for one of {}", name,
                   QuotedList(NamesOf(outputs)));
    const TensorInfo& output = Named(outputs, value.from, "output");
    const bool is_fixed =
        output.shape.empty() || std::count(output.shape.begin() + 1, output.shape.end(), kOpen) == 0;
    if (is_fixed && SampleSize(output) == SampleSize(input)) continue;
    ThrowInvalid("the state '{}' is {}, but '{}' is {}: name the output of its own shape", name,
                 ToString(input.shape), output.name, ToString(output.shape));
  }
}

void BindValues(Recipe& recipe, std::span<const TensorInfo> inputs) {
  for (const TensorInfo& input : inputs) recipe.inputs.try_emplace(input.name, InputRecipe{Feed::kTensor});
  for (auto& [name, value] : recipe.inputs) {
    const TensorInfo& input = Named(inputs, name, "input");
    BindValue(value, input, recipe.outputs.begin()->second.normalization);
    if (!value.terms.empty()) BindTerms(value, input, CountJoints(recipe));
  }
  RequireDistinctNames(recipe);
}

}  // namespace assay
