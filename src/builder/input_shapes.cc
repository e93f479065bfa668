#include "builder/shapes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "engine/batching.h"

namespace assay {
namespace {

void ApplyWholeShape(TensorInfo& input, bool has_rank, const Shape& given, bool has_profile) {
  if (!has_rank) input.shape.assign(given.size(), kOpen);
  const auto fits = [](int64_t declared, int64_t asked) {
    return asked > 0 && (declared == kOpen || declared == asked);
  };
  if (!std::ranges::equal(input.shape, given, fits)) {
    ThrowInvalid(
        "--shape gives '{}' the shape {}, but the model declares {}: change only its dynamic dimensions",
        input.name, ToString(given), ToString(input.shape));
  }
  // A first axis that is given another length than 1 may be no batch at all, but time.
  const bool stays_dynamic = !given.empty() && input.shape[0] == kOpen && (has_profile || given[0] == 1);
  input.shape = given;
  if (stays_dynamic) input.shape[0] = kOpen;
}

// Otherwise the channels would be taken for a side, and a dynamic side for the channels.
void RequireLayout(const TensorInfo& input, const PictureRecipe& recipe) {
  const bool is_planar = recipe.layout == PictureLayout::kNchw;
  const PictureRecipe other = {.layout = is_planar ? PictureLayout::kNhwc : PictureLayout::kNchw};
  if (input.shape[AxesOf(other, input.shape.size()).channel] != ChannelsOf(recipe)) return;
  ThrowInvalid(R"(input '{}' is {}, with its channels {}: set layout = "{}" in the recipe)", input.name,
               ToString(input.shape), std::string_view(is_planar ? "last" : "first"),
               std::string_view(is_planar ? "nhwc" : "nchw"));
}

// Returns whether the input now has the size that was asked for.
bool ApplySize(TensorInfo& input, const PictureRecipe* recipe, const std::optional<Size>& asked) {
  const std::optional<size_t> axis = HeightAxis(input.shape, recipe);
  if (!axis) return false;
  if (recipe != nullptr) {
    int64_t& channels = input.shape[AxesOf(*recipe, input.shape.size()).channel];
    if (channels == kOpen) RequireLayout(input, *recipe);
    if (channels == kOpen) channels = ChannelsOf(*recipe);
  }
  const std::optional<Size> size = asked || recipe == nullptr ? asked : recipe->size;
  if (!size) return false;
  int64_t& height = input.shape[*axis];
  int64_t& width = input.shape[*axis + 1];
  if (height == kOpen) height = size->height;
  if (width == kOpen) width = size->width;
  return height == size->height && width == size->width;
}

// A picture's padding mask has the picture's size, unless the model fixes another.
void ApplyMaskSize(TensorInfo& input, const Recipe* recipe, const std::optional<Size>& asked) {
  if (recipe == nullptr || !recipe->inputs.contains(input.name) ||
      recipe->inputs.at(input.name).feed != Feed::kPictureMask)
    return;
  const std::optional<Size> size = asked ? asked : SolePicture(*recipe).size;
  if (!size || input.shape.size() != 3) return;
  if (input.shape[1] == kOpen) input.shape[1] = size->height;
  if (input.shape[2] == kOpen) input.shape[2] = size->width;
}

std::string Spelled(const BatchProfile& batch) { return Format("{},{},{}", batch.min, batch.opt, batch.max); }

// A recurrent state is [layers, batch, hidden]. A policy runs one sample, so its batch is then 1 in all
// inputs.
void FixBatchOfStates(std::vector<TensorInfo>& inputs, const Recipe* recipe, const BuildOptions& options) {
  if (!HasState(recipe)) return;
  const auto has_inner_batch = [&](const TensorInfo& input) {
    const bool is_state = recipe->inputs.contains(input.name)
                              ? recipe->inputs.at(input.name).feed == Feed::kState
                              : input.name.ends_with("_in");
    return is_state && input.shape.size() == 3 && input.shape[0] != kOpen && input.shape[1] == kOpen;
  };
  const auto state = std::ranges::find_if(inputs, has_inner_batch);
  if (state == inputs.end()) return;
  if (const auto& asked = options.batch; asked && asked->max > 1 && (options.dynamic || asked->opt > 1)) {
    ThrowInvalid(
        "--batch {} cannot be honoured: the state '{}' {} has its batch on the second axis, and a policy "
        "with such a state runs at batch 1. Leave out --batch",
        Spelled(*asked), state->name, ToString(state->shape));
  }
  for (TensorInfo& input : inputs) {
    if (has_inner_batch(input)) input.shape[1] = 1;
    if (!input.shape.empty() && input.shape[0] == kOpen) input.shape[0] = 1;
  }
}

void RequireSettled(const TensorInfo& input, const PictureRecipe* recipe) {
  if (SizeOf(input.type) == 0)
    ThrowUnsupported("input '{}' is not a tensor of numbers: export the model with inputs that are",
                     input.name);
  if (input.shape.size() < 2 || std::count(input.shape.begin() + 1, input.shape.end(), kOpen) == 0) return;
  const std::optional<size_t> axis = HeightAxis(input.shape, recipe);
  if (axis && (input.shape[*axis] == kOpen || input.shape[*axis + 1] == kOpen)) {
    ThrowInvalid("input '{}' {} has a dynamic height or width: give --size, such as 480 or 640x960",
                 input.name, ToString(input.shape));
  }
  ThrowInvalid("input '{}' {} has dynamic dimensions: give them all with --shape {}=1x...", input.name,
               ToString(input.shape), input.name);
}

void SettleBatch(const BuildOptions& options, Signature& signature) {
  BatchProfile& batch = signature.batch;
  FindInputBatchAxes(signature);
  batch = options.batch.value_or(batch);
  if (batch.min < 1 || batch.min > batch.opt || batch.opt > batch.max || batch.max > kLargestBatch) {
    ThrowInvalid("the batch profile {} must be MIN,OPT,MAX in rising order, from 1 to {}", Spelled(batch),
                 kLargestBatch);
  }
  if (!options.dynamic) batch = {batch.opt, batch.opt, batch.opt};

  if (!signature.input_batch_axes.empty()) {
    for (TensorInfo& input : signature.inputs) {
      if (!options.dynamic && signature.input_batch_axes.contains(input.name)) input.shape[0] = batch.opt;
    }
    return;
  }
  const BatchProfile asked = std::exchange(batch, {});
  FindFixedBatch(signature);
  if (options.batch && asked != batch)
    ThrowInvalid(
        "the model fixes its batch at {}, so --batch {} cannot be honoured: export it with a dynamic batch",
        batch.opt, Spelled(asked));
}

}  // namespace

std::optional<size_t> HeightAxis(const Shape& shape, const PictureRecipe* recipe) {
  if (shape.size() < 4) return std::nullopt;
  if (recipe != nullptr && shape.size() <= 5) return AxesOf(*recipe, shape.size()).height;
  const auto is_colors = [](int64_t length) { return length != kOpen && length <= 4; };
  if (is_colors(shape.back())) return shape.size() - 3;
  return shape[shape.size() - 3] == kOpen ? std::nullopt : std::optional(shape.size() - 2);
}

Signature SettleInputs(const Graph& graph, const Recipe* recipe, const BuildOptions& options) {
  Signature signature = {graph.Describe(graph.inputs), graph.Describe(graph.outputs)};
  std::vector<TensorInfo>& inputs = signature.inputs;
  const std::vector<std::string> names = NamesOf(inputs);
  for (const auto& [name, shape] : options.shapes) {
    if (std::ranges::count(names, name) > 0) continue;
    ThrowInvalid("--shape names '{}'{}, but the model's inputs are {}", name, Suggestion(name, names),
                 QuotedList(names));
  }
  if (options.size && std::min(options.size->height, options.size->width) < 1)
    ThrowInvalid("--size must be positive");

  if (options.shapes.empty()) FixBatchOfStates(inputs, recipe, options);
  bool has_size = false;
  std::string advice;
  std::vector<std::string> described;
  for (size_t i = 0; i < inputs.size(); ++i) {
    TensorInfo& input = inputs[i];
    const bool has_rank = graph.values[graph.inputs[i]].shape.has_value();
    if (const auto given = options.shapes.find(input.name); given != options.shapes.end()) {
      ApplyWholeShape(input, has_rank, given->second, options.batch.has_value());
    } else if (!has_rank && SizeOf(input.type) > 0) {
      ThrowInvalid("input '{}' declares no shape: give it with --shape {}=1x...", input.name, input.name);
    }
    ApplyMaskSize(input, recipe, options.size);
    const PictureRecipe* picture = FindPictureInput(recipe, input.name);
    described.push_back(Format("'{}' {}", input.name, ToString(input.shape)));
    has_size |= ApplySize(input, picture, options.size);
    RequireSettled(input, picture);
    if (const std::optional<size_t> axis = HeightAxis(input.shape, picture); axis && advice.empty())
      advice = Format("; as it is, the nearest that it takes is --size {}x{}", input.shape[*axis],
                      input.shape[*axis + 1]);
  }
  if (options.size && !has_size) {
    ThrowInvalid(
        "--size {}x{} cannot be honoured: the model fixes its input, {}. Export it at that size, or with a "
        "dynamic one{}",
        options.size->height, options.size->width, Join(described, ", "), advice);
  }
  SettleBatch(options, signature);
  return signature;
}

}  // namespace assay
