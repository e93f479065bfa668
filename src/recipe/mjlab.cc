// The recipe that mjlab's exporter describes in a policy's metadata. Its lists are separated by commas, and a
// list within one by semicolons.
#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "recipe/recipe.h"

namespace assay {
namespace {

std::vector<std::string> SplitAt(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator))
    parts.emplace_back(Trimmed({part.begin(), part.end()}));
  return parts;
}

std::vector<float> NumbersIn(std::string_view text, char separator, bool may_be_infinite = false) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  std::vector<float> numbers;
  for (const std::string& part : SplitAt(text, separator)) {
    const float number = ToNumber<float>(part).value_or(NAN);
    if (std::isnan(number) || (std::isinf(number) && !may_be_infinite))
      ThrowInvalid("'{}' is not a finite number", part);
    numbers.push_back(std::clamp(number, -kLargest, kLargest));
  }
  if (numbers.empty()) ThrowInvalid("a list of numbers is empty");
  return numbers;
}

// Returns an entry for each term. Older exports have only the terms' names.
std::vector<std::string> OfEachTerm(const Metadata& metadata, const std::string& key, size_t terms,
                                    const std::string& usual) {
  std::vector<std::string> entries =
      metadata.contains(key) ? SplitAt(metadata.at(key), ',') : std::vector(terms, usual);
  if (entries.size() != terms)
    ThrowInvalid("{} has {} entries for {}", key, entries.size(),
                 Counted(static_cast<int64_t>(terms), "term"));
  return entries;
}

// The metadata gives no term's size or function, so both follow from the names in mjlab's own tasks.
Term TermNamed(const Metadata& metadata, const std::string& name, const std::vector<float>& rest) {
  Term term = {.name = name, .is_last_action = name == "actions" || name == "last_action"};
  term.has_joints = name == "joint_pos" || name == "joint_vel";
  if (name == "joint_pos") term.offset = rest;
  const bool is_twist =
      name == "command" && metadata.contains("command_names") && metadata.at("command_names") == "twist";
  if (is_twist || name == "base_lin_vel" || name == "base_ang_vel" || name == "projected_gravity" ||
      name == "motion_anchor_pos_b")
    term.size = 3;
  if (name == "motion_anchor_ori_b") term.size = 6;
  return term;
}

std::vector<Term> TermsOf(const Metadata& metadata, const std::vector<float>& rest) {
  const std::vector<std::string> names = SplitAt(metadata.at("observation_names"), ',');
  const auto scales = OfEachTerm(metadata, "observation_terms_scale", names.size(), "1");
  const auto clips = OfEachTerm(metadata, "observation_terms_clip", names.size(), "-inf;inf");
  const auto lengths = OfEachTerm(metadata, "observation_terms_history_length", names.size(), "0");
  std::vector<Term> terms;
  for (size_t i = 0; i < names.size(); ++i) {
    Term& term = terms.emplace_back(TermNamed(metadata, names[i], rest));
    term.scale = NumbersIn(scales[i], ';');
    term.steps = static_cast<int>(std::clamp(NumbersIn(lengths[i], ';')[0], 1.0F, 1e6F));
    const std::vector<float> ends = NumbersIn(clips[i], ';', /*may_be_infinite=*/true);
    if (ends.size() != 2) ThrowInvalid("the clip '{}' is not two numbers", clips[i]);
    if (std::min(-ends[0], ends[1]) < std::numeric_limits<float>::max()) term.clip = {ends[0], ends[1]};
  }
  return terms;
}

Recipe MjlabRecipe(const Metadata& metadata, std::span<const TensorInfo> inputs,
                   std::span<const TensorInfo> outputs) {
  if (inputs.empty() || outputs.empty() || inputs[0].shape.empty())
    ThrowInvalid("the model declares no observation");
  Recipe recipe = {.task = Task::kPolicy,
                   .labels = SplitAt(metadata.at("joint_names"), ','),
                   .settings = PolicySettings()};
  const std::vector<float> rest = NumbersIn(metadata.at("default_joint_pos"), ',');
  // Unless each term's history is flattened, the terms are joined within each step.
  const bool is_stacked = inputs[0].shape.size() > 2;
  recipe.inputs[inputs[0].name] = {
      .feed = Feed::kTensor,
      .history = {.layout = is_stacked ? HistoryLayout::kByFrame : HistoryLayout::kByTerm},
      .terms = TermsOf(metadata, rest)};
  // A tracking policy's time_step only picks the rows of its reference motion, which are other outputs.
  if (std::ranges::count(inputs, "time_step", &TensorInfo::name) > 0)
    recipe.inputs["time_step"] = {.feed = Feed::kConstant, .values = {0}};
  if (const Shape& shape = outputs[0].shape; !shape.empty() && shape.back() != std::ssize(rest))
    ThrowInvalid(
        "it has default_joint_pos for {}, but '{}' is {}, and it does not say which joints have motors",
        Counted(std::ssize(rest), "joint"), outputs[0].name, ToString(shape));
  recipe.outputs[outputs[0].name] = {.normalization = {rest, NumbersIn(metadata.at("action_scale"), ',')}};
  return recipe;
}

}  // namespace

MjlabReading ReadMjlabMetadata(const Metadata& metadata, std::span<const TensorInfo> inputs,
                               std::span<const TensorInfo> outputs) {
  for (const char* key : {"observation_names", "joint_names", "default_joint_pos", "action_scale"}) {
    if (!metadata.contains(key)) return {};
  }
  try {
    // By way of its text, so that it gets the checks of any other recipe.
    const Recipe recipe = ParseRecipe(FormatRecipe(MjlabRecipe(metadata, inputs, outputs)), "mjlab's recipe");
    // The model's outputs, and its states, may have no fixed shapes yet.
    const auto fixed = [](std::span<const TensorInfo> tensors) {
      std::vector<TensorInfo> own(tensors.begin(), tensors.end());
      for (TensorInfo& tensor : own) std::ranges::replace(tensor.shape, kOpen, 1);
      return own;
    };
    BindRecipe(recipe, fixed(inputs), fixed(outputs));
    return {recipe};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
    return {.problem = error.what()};
  }
}

}  // namespace assay
