#include "verify/diagnosis.h"

#include <cmath>

#include "base/element_type.h"
#include "preprocess/picture_recipe.h"
#include "verify/differences.h"
#include "verify/input_structure.h"

namespace assay {
namespace {

struct Mistake {
  std::string description;
  std::function<void(NamedTensors&)> make;
};

using Mistakes = std::vector<Mistake>;

template <typename Function>
Tensor Mapped(const Tensor& tensor, const Function& function) {
  Tensor result = tensor.As(DataType::kFloat32).Clone();
  function(result.values<float>());
  return result.As(tensor.type());
}

Mistake Scaling(const std::string& name, float factor) {
  return {Format("'{}' is {} by 255", name, factor > 1 ? "multiplied" : "divided"),
          [=](NamedTensors& tensors) {
            tensors[name] = Mapped(tensors[name], [&](std::span<float> values) {
              for (float& value : values) value *= factor;
            });
          }};
}

Tensor Reversed(const Tensor& tensor, int axis) {
  const int64_t length = tensor.shape()[axis];
  return Materialize(tensor, Layout::Dense(tensor.shape()).Sliced(axis, length - 1, length, -1));
}

Tensor Exchanged(const Tensor& tensor, const std::vector<Layout>& from, const std::vector<Layout>& to) {
  Tensor result = tensor.Clone();
  for (size_t i = 0; i < from.size(); ++i) CopyElements(tensor, from[i], result, to[i]);
  return result;
}

void AddSwaps(const NamedTensors& tensors, Mistakes& mistakes) {
  for (auto one = tensors.begin(); one != tensors.end(); ++one) {
    for (auto other = std::next(one); other != tensors.end(); ++other) {
      if (one->second.shape() != other->second.shape() || one->second.type() != other->second.type())
        continue;
      mistakes.push_back(
          {Format("'{}' and '{}' are swapped", one->first, other->first),
           [a = one->first, b = other->first](NamedTensors& all) { std::swap(all[a], all[b]); }});
    }
  }
}

void AddFrameOrders(const std::string& name, const std::vector<Layout>& frames, Mistakes& mistakes) {
  const auto add = [&](const std::string& description, const std::vector<Layout>& order) {
    mistakes.push_back(
        {description, [=](NamedTensors& all) { all[name] = Exchanged(all[name], frames, order); }});
  };
  if (frames.size() > 1)
    add(Format("the frames of '{}' are in reverse order", name), {frames.rbegin(), frames.rend()});
  for (size_t i = 0; frames.size() > 2 && i + 1 < frames.size(); ++i) {
    std::vector<Layout> order = frames;
    std::swap(order[i], order[i + 1]);
    add(Format("frames {} and {} of '{}' are swapped", i, i + 1, name), order);
  }
}

// A mistake in preparing pictures is made for all of them, so each kind is also tried on all at once.
void AddForPictures(const NamedTensors& inputs,
                    const std::function<Mistake(const std::string&, int)>& mistake_for,
                    const std::string& for_all, Mistakes& mistakes) {
  Mistakes each;
  for (const auto& [name, tensor] : inputs) {
    if (const std::optional<int> axis = ColorAxis(tensor.shape())) each.push_back(mistake_for(name, *axis));
  }
  if (each.size() > 1) {
    mistakes.push_back({for_all, [each](NamedTensors& all) {
                          for (const Mistake& one : each) one.make(all);
                        }});
  }
  mistakes.insert(mistakes.end(), each.begin(), each.end());
}

Mistakes InputMistakes(const BoundModel& model, const Sample& sample) {
  Mistakes mistakes;
  if (!sample.pictures.empty()) {
    for (const RecipeVariant& variant : SingleVariants(SolePicture(model.recipe.value()))) {
      mistakes.push_back(
          {Format("the recipe has {}", variant.settings), [&model, &sample, variant](NamedTensors& all) {
             all.at(SolePictureName(model.recipe.value())) = PrepareAgain(model, sample, variant.input);
           }});
    }
    return mistakes;
  }
  AddSwaps(sample.inputs, mistakes);
  const auto swap_colors = [](const std::string& name, int axis) {
    return Mistake{Format("red and blue are swapped in '{}' (BGR for RGB)", name),
                   [=](NamedTensors& all) { all[name] = Reversed(all[name], axis); }};
  };
  AddForPictures(sample.inputs, swap_colors, "red and blue are swapped in all pictures (BGR for RGB)",
                 mistakes);
  for (const float factor : {255.0F, 1 / 255.0F}) {
    AddForPictures(
        sample.inputs, [&](const std::string& name, int /*axis*/) { return Scaling(name, factor); },
        Format("all pictures are {} by 255", factor > 1 ? "multiplied" : "divided"), mistakes);
    for (const auto& [name, tensor] : sample.inputs) {
      if (IsFloat(tensor.type()) && !ColorAxis(tensor.shape())) mistakes.push_back(Scaling(name, factor));
    }
  }
  for (const auto& [name, tensor] : sample.inputs) {
    AddFrameOrders(name, FramesOf(model, name, tensor.shape()), mistakes);
    const int steps = static_cast<int>(tensor.shape().size()) - 2;
    if (steps < 1 || tensor.shape()[steps] < 2 || ColorAxis(tensor.shape())) continue;
    mistakes.push_back({Format("the steps of '{}' are in reverse order", name),
                        [name, steps](NamedTensors& all) { all[name] = Reversed(all[name], steps); }});
  }
  return mistakes;
}

Mistakes OutputMistakes(const NamedTensors& outputs) {
  Mistakes mistakes;
  AddSwaps(outputs, mistakes);
  for (const auto& [name, tensor] : outputs) {
    if (!IsFloat(tensor.type()) || tensor.shape().empty() || tensor.size() == 0) continue;
    for (const bool independent : {true, false}) {
      const size_t classes = tensor.size() / tensor.shape()[0];
      const auto squash = [=](std::span<float> values) {
        for (size_t i = 0; i < values.size(); i += classes)
          ToProbabilities({.multi_label = independent}, values.subspan(i, classes));
      };
      mistakes.push_back({Format("a {} is applied to '{}'", independent ? "sigmoid" : "softmax", name),
                          [name, squash](NamedTensors& all) { all[name] = Mapped(all[name], squash); }});
    }
  }
  return mistakes;
}

}  // namespace

std::optional<std::string> FindMistake(CheckContext& context, size_t sample, const NamedTensors& answers) {
  const Sample& given = context.samples.items[sample];
  const NamedTensors& right = context.reference.answers()[sample];
  const auto error_of = [&](const NamedTensors& outputs) {
    return WorstErrorOf(context.model, {&answers, 1}, {&outputs, 1});
  };
  // In a graph that rounds coarsely, even the true cause leaves a remainder.
  const double remainder = error_of(right).Share() / (context.rounding() == Rounding::kFloat32 ? 100 : 5);
  const auto explains = [&](const NamedTensors& outputs) {
    const OutputError error = error_of(outputs);
    return error.IsWithin() || (std::isfinite(remainder) && error.Share() < remainder && error.error < 0.25);
  };

  for (const Mistake& mistake : OutputMistakes(right)) {
    NamedTensors outputs = right;
    mistake.make(outputs);
    if (explains(outputs)) return mistake.description;
  }
  for (const Mistake& mistake : InputMistakes(context.model, given)) {
    NamedTensors inputs = given.inputs;
    mistake.make(inputs);
    if (explains(context.reference.Run(inputs))) return mistake.description;
  }
  return std::nullopt;
}

}  // namespace assay
