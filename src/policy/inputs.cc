#include "policy/inputs.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "base/element_type.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// Enough to resize 16 megapixels. Pages that are never touched cost nothing.
constexpr size_t kScratchBytes = size_t{64} << 20;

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

template <typename Item, typename Name>
void RequireOnce(std::span<const Item> given, Name Item::* name, const std::string& needed,
                 std::string_view kind, bool is_optional = false) {
  const auto count = std::ranges::count(given, needed, name);
  if (count > 1 || (count == 0 && !is_optional))
    ThrowInvalid("the {} '{}' is {}: give it once", kind, needed, count == 0 ? "missing" : "given twice");
}

[[noreturn]] void RefuseName(std::string_view kind, std::string_view name,
                             const std::vector<std::string>& names) {
  ThrowInvalid("the policy has no {} '{}'{}: it takes {}", kind, name, Suggestion(name, names),
               QuotedList(names));
}

const NamedValues* FindValues(const Observation& observation, const std::string& name) {
  const auto found = std::ranges::find(observation.tensors, name, &NamedValues::input);
  return found == observation.tensors.end() ? nullptr : &*found;
}

// By Box and Muller's method: the standard fixes its generators' numbers, but not those of its distributions.
void FillWithNoise(uint64_t seed, std::span<float> values) {
  std::mt19937_64 generator(seed);
  const auto uniform = [&] { return (static_cast<double>(generator() >> 11U) + 0.5) * 0x1p-53; };
  for (float& value : values) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    value = static_cast<float>(radius * std::cos(2 * std::numbers::pi * uniform()));
  }
}

}  // namespace

PolicyInputs::PolicyInputs(const Recipe& bound, const PolicyInterface& interface, const FrameSplit* split,
                           int seed, TensorBinding& model)
    : recipe_(bound),
      interface_(interface),
      last_row_(CountJoints(bound)),
      executed_(last_row_),
      executed_row_(last_row_),
      seed_(seed) {
  for (const auto& [camera, inputs] : bound.cameras) {
    const bool is_encoded = split != nullptr && split->encoders.contains(camera);
    windows_.emplace_back(bound.inputs.at(inputs.front()).picture, inputs,
                          is_encoded ? &split->encoders.at(camera) : nullptr, model);
  }
  if (!windows_.empty()) scratch_ = AllocateAligned(kScratchBytes);
  for (const auto& [name, input] : bound.inputs) {
    if (input.feed == Feed::kPicture) continue;
    const std::span<float> place = model.Values(name);
    if (input.feed == Feed::kConstant) std::ranges::copy(input.values, place.begin());
    if (input.feed == Feed::kHistory) histories_.emplace_back(input.normalization, input.values, place);
    if (input.feed == Feed::kHistory) resting_.reserve(place.size());
    if (input.feed == Feed::kTensor) AddObservation(name, input, place);
  }
  for (const TensorInfo& tensor : interface.optional_tensors) {
    const std::string& from = bound.inputs.at(tensor.name).from;
    const std::span<const float> output = from.empty() ? std::span<float>() : model.Values(from);
    supplied_.push_back({&tensor, model.Values(tensor.name), output, std::vector<float>(output.size())});
  }
}

void PolicyInputs::AddObservation(const std::string& name, const InputRecipe& input, std::span<float> place) {
  const History& history = input.history;
  const auto add = [&](const Term* term, size_t first, size_t size, size_t steps) {
    const size_t stride = history.layout == HistoryLayout::kByTerm ? size : place.size() / steps;
    std::vector<std::span<float>> places;
    for (size_t step = 0; step < steps; ++step)
      places.push_back(place.subspan(first + (step * stride), size));
    if (history.order == HistoryOrder::kNewestFirst) std::ranges::reverse(places);
    const auto given =
        std::ranges::find(interface_.tensors, term != nullptr ? term->name : name, &TensorInfo::name);
    parts_.push_back({&input, term, term != nullptr && term->is_last_action ? nullptr : &*given,
                      Ring(places, history.start)});
  };
  if (input.terms.empty()) add(nullptr, 0, place.size() / history.steps, history.steps);
  for (size_t first = 0; const Term& term : input.terms) {
    add(&term, first, term.size, term.steps);
    first += static_cast<size_t>(term.size) * (history.layout == HistoryLayout::kByTerm ? term.steps : 1);
  }
}

void PolicyInputs::RequireNames(const Observation& observation) const {
  for (const auto& [camera, picture] : observation.pictures) {
    if (std::ranges::count(interface_.cameras, camera) == 0) RefuseName("camera", camera, interface_.cameras);
  }
  for (const std::string& camera : interface_.cameras)
    RequireOnce(observation.pictures, &NamedPicture::camera, camera, "camera");
  for (const auto& [name, values] : observation.tensors) {
    if (std::ranges::count(interface_.tensors, name, &TensorInfo::name) +
            std::ranges::count(interface_.optional_tensors, name, &TensorInfo::name) ==
        0)
      RefuseName("tensor", name, NamesOf(interface_.tensors));
  }
  for (const TensorInfo& tensor : interface_.tensors)
    RequireOnce(observation.tensors, &NamedValues::input, tensor.name, "tensor");
  for (const TensorInfo& tensor : interface_.optional_tensors)
    RequireOnce(observation.tensors, &NamedValues::input, tensor.name, "tensor", /*is_optional=*/true);
}

// `values` may be several actions.
void PolicyInputs::InModelOrder(std::span<const float> values, std::span<float> target) const {
  const size_t joints = last_row_.size();
  for (size_t i = 0; i < values.size(); ++i)
    target[i - (i % joints) + ModelJoint(recipe_, i % joints)] = values[i];
}

void PolicyInputs::ReadTensor(std::span<const float> values, Part& part) {
  const std::span<float> newest = part.ring.Newest();
  const auto& [mean, deviation] = part.input->normalization;
  if (mean.size() == 1 && deviation.size() == 1) {
    for (size_t i = 0; i < newest.size(); ++i) newest[i] = (values[i] - mean[0]) / deviation[0];
  } else {
    for (size_t i = 0; i < newest.size(); ++i)
      newest[i] = (values[i] - mean[i % mean.size()]) / deviation[i % deviation.size()];
  }
  // A mean and a std may be there to quantise the values, which are then meant to be rounded.
  if (!IsFloat(part.given->type) && std::ranges::equal(values, newest)) RequireFit(values, *part.given);
}

void PolicyInputs::ReadTerm(std::span<const float> values, Part& part) const {
  const Term& term = *part.term;
  const std::span<float> newest = part.ring.Newest();
  term.has_joints ? InModelOrder(values, newest) : void(std::ranges::copy(values, newest.begin()));
  for (size_t i = 0; i < newest.size(); ++i) {
    float value = newest[i] - term.offset[term.offset.size() == 1 ? 0 : i];
    if (term.clip) value = std::clamp(value, (*term.clip)[0], (*term.clip)[1]);
    newest[i] = value * term.scale[term.scale.size() == 1 ? 0 : i];
  }
}

void PolicyInputs::Read(const Observation& observation) {
  RequireNames(observation);
  const bool has_executed = !observation.executed.empty();
  if (has_executed) {
    RequireValues(observation.executed, executed_.size(), "executed");
    InModelOrder(observation.executed, executed_);
    for (size_t joint = 0; joint < executed_.size(); ++joint)
      executed_row_[joint] = recipe_.outputs.begin()->second.normalization.Apply(executed_[joint], joint);
  }
  for (Part& part : parts_) {
    std::span<const float> values = has_executed ? executed_row_ : last_row_;
    if (part.given != nullptr) {
      values = FindValues(observation, part.given->name)->values;
      RequireValues(values, part.ring.Newest().size(), part.given->name);
    }
    part.term != nullptr ? ReadTerm(values, part) : ReadTensor(values, part);
    if (!AllFinite(part.ring.Newest()))
      ThrowInvalid("'{}' overflows once it is scaled: check its values",
                   part.given != nullptr ? part.given->name : part.term->name);
  }
  for (Supplied& supplied : supplied_) {
    const NamedValues* own = FindValues(observation, supplied.tensor->name);
    supplied.given = own != nullptr ? own->values : std::span<const float>();
    if (own != nullptr) RequireValues(own->values, supplied.place.size(), own->input);
  }
  for (const auto& [camera, picture] : observation.pictures) {
    std::pmr::monotonic_buffer_resource scratch(scratch_.get(), kScratchBytes);
    windows_[std::ranges::find(interface_.cameras, camera) - interface_.cameras.begin()].Read(picture,
                                                                                              &scratch);
  }
  for (ActionHistory& history : histories_) history.Read(has_executed ? executed_ : std::span<const float>());
}

void PolicyInputs::Write() {
  for (FrameWindow& window : windows_) window.Write();
  for (const ActionHistory& history : histories_) history.Write();
  for (Part& part : parts_) part.ring.Write();
  for (uint64_t index = runs_ * supplied_.size(); const Supplied& supplied : supplied_) {
    if (supplied.given.empty() && supplied.output.empty()) {
      FillWithNoise((seed_ << 32U) + index, supplied.place);
    } else {
      std::ranges::copy(supplied.given.empty() ? supplied.kept : supplied.given, supplied.place.begin());
    }
    ++index;
  }
}

void PolicyInputs::CheckOutputs() const {
  for (const Supplied& supplied : supplied_) {
    if (!AllFinite(supplied.output))
      ThrowInvalid(
          "the policy gave NaN or an infinity for its state '{}', so there is no action for this step: check "
          "the observation",
          supplied.tensor->name);
  }
}

void PolicyInputs::TakeOutputs() {
  for (Supplied& supplied : supplied_) std::ranges::copy(supplied.output, supplied.kept.begin());
  ++runs_;
}

void PolicyInputs::Commit(std::span<const float> row, std::span<const float> action) {
  for (FrameWindow& window : windows_) window.Commit();
  for (ActionHistory& history : histories_) history.Commit(action);
  for (Part& part : parts_) part.ring.Commit();
  std::ranges::copy(row, last_row_.begin());
}

void PolicyInputs::Reset(std::span<const float> resting) {
  RequireValues(resting, resting.size(), "resting");  // Only a history knows how many there must be.
  for (const ActionHistory& history : histories_) {
    if (!resting.empty())
      RequireValues(resting, resting.size() == history.size() ? history.size() : last_row_.size(), "resting");
  }
  resting_.resize(histories_.empty() ? 0 : resting.size());
  InModelOrder(resting.first(resting_.size()), resting_);
  for (FrameWindow& window : windows_) window.Reset();
  for (ActionHistory& history : histories_) history.Reset(resting_);
  for (Part& part : parts_) part.ring.Reset();
  for (Supplied& supplied : supplied_) std::ranges::fill(supplied.kept, 0.0F);
  std::ranges::fill(last_row_, 0.0F);
  runs_ = 0;
}

}  // namespace assay
