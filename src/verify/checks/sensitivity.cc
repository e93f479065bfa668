// An input that should move the model's output must do so, and must move the engine's about as much.
// Wiring alone cannot show this: a connected input can still be multiplied or rounded to nothing.
#include <algorithm>
#include <cmath>

#include "base/difference.h"
#include "engine/generate.h"
#include "verify/checks/checks.h"
#include "verify/input_structure.h"
#include "verify/raw_outputs.h"
#include "verify/tracing.h"

namespace assay {
namespace {

constexpr double kFaint = 1e-4;
constexpr double kLeastShare = 0.5;
constexpr size_t kMostBases = 3;

// What is changed while all else stays: one input, one frame of it, or several inputs together.
struct Part {
  std::string description;
  std::string name;  // As --allow spells it.
  std::vector<std::string> inputs;
  std::optional<Layout> frame;
  bool is_all_inputs = false;
};

std::vector<Part> PartsOf(const BoundModel& model) {
  const Graph& graph = model.fixed;
  std::vector<Part> parts;
  Part together = {.description = "zeroing all observations together", .name = "all", .is_all_inputs = true};
  for (const ValueId id : graph.inputs) {
    // An input that reaches no output is the connectivity check's to report.
    if (!Reaches(graph, id, model.OutputsInUse(graph)) || ElementCount(graph.ShapeOf(id)) == 0) continue;
    const std::string& name = graph.values[id].name;
    const std::vector<Layout> frames = FramesOf(model, name, graph.ShapeOf(id));
    for (size_t i = 0; i < frames.size(); ++i) {
      parts.push_back({Format("frame {} of '{}'", i, name), Format("{}[{}]", name, i), {name}, frames[i]});
    }
    if (frames.empty()) parts.push_back({Format("'{}'", name), name, {name}});
    if (!HasOwnValues(model.recipe_or_null(), name)) together.inputs.push_back(name);
  }
  if (parts.size() > 1 && !together.inputs.empty()) parts.push_back(together);
  return parts;
}

NamedTensors WithPartOf(NamedTensors inputs, const Part& part, const NamedTensors& other) {
  for (const std::string& name : part.inputs) {
    inputs[name] = part.frame ? inputs[name].Clone() : other.at(name);
    if (part.frame) CopyElements(other.at(name), *part.frame, inputs[name], *part.frame);
  }
  return inputs;
}

bool AreEqual(const NamedTensors& a, const NamedTensors& b) {
  return std::ranges::equal(
      a, b, [](const auto& one, const auto& other) { return AreIdentical(one.second, other.second); });
}

// Returns how far the outputs moved, rescaled to a peak from 1 to 100. A move of a few units in the last
// place counts as none. Returns nothing if the probe gives NaN, which says nothing of sensitivity.
std::optional<double> Movement(const NamedTensors& before, const NamedTensors& after) {
  double largest = 0;
  for (const auto& [name, tensor] : before) {
    const double peak = std::max(PeakOf(tensor), PeakOf(after.at(name)));
    const double difference =
        tensor.shape() == after.at(name).shape() ? LargestDifference(tensor, after.at(name)) : 1;
    if (std::isinf(difference)) return std::nullopt;
    if (difference > 3e-7 * peak && peak > 0)
      largest = std::max(largest, difference * std::clamp(peak, 1.0, 100.0) / peak);
  }
  return largest;
}

// Written so that NaN fails.
bool IsWithinShare(const Response& response, double share) {
  return response.engine >= share * response.model && response.engine <= response.model / share;
}

class Prober {
 public:
  explicit Prober(CheckContext& context) : context_(context), raw_(context) {
    for (const auto& [name, tensor] : Inputs(0)) zeros_[name] = Tensor(tensor.type(), tensor.shape());
  }

  // Further samples are tried only while the answer is in doubt.
  std::optional<Response> Measure(const Part& part) {
    std::optional<Response> response;
    for (size_t base = 0; base < std::min(kMostBases, context_.samples.items.size()); ++base) {
      if (!part.is_all_inputs) Probe(part, Inputs(base), OtherData(part, base), response);
      Probe(part, Inputs(base), WithPartOf(Inputs(base), part, zeros_), response);
      if (response && response->model > 10 * kFaint && IsWithinShare(*response, kLeastShare)) break;
    }
    if (response && response->model == 0) ProbeWithOthersNonZero(part, response);
    return response;
  }

 private:
  // An input may only gate another, such as a state that is all zeros at the start of an episode.
  void ProbeWithOthersNonZero(const Part& part, std::optional<Response>& response) {
    const Graph& graph = context_.model.fixed;
    const NamedTensors generated = GenerateTensors(graph.Describe(graph.inputs), nullptr, 1);
    NamedTensors awake = Inputs(0);
    for (auto& [name, tensor] : awake) {
      if (PeakOf(tensor) == 0 && std::ranges::count(part.inputs, name) == 0) tensor = generated.at(name);
    }
    if (!AreEqual(awake, Inputs(0))) Probe(part, awake, WithPartOf(awake, part, generated), response);
  }

  const NamedTensors& Inputs(size_t sample) const { return context_.samples.items[sample].inputs; }

  // From the next sample in which it differs. A learned token is the same in all of them.
  NamedTensors OtherData(const Part& part, size_t base) const {
    const size_t count = context_.samples.items.size();
    for (size_t step = 1; step < count; ++step) {
      NamedTensors changed = WithPartOf(Inputs(base), part, Inputs((base + step) % count));
      if (!AreEqual(changed, Inputs(base))) return changed;
    }
    const BoundModel& model = context_.model;
    const bool is_constant = HasOwnValues(model.recipe_or_null(), part.inputs[0]);
    const auto seed = static_cast<uint32_t>(count + base + 1);
    return WithPartOf(Inputs(base), part,
                      GenerateTensors(model.fixed.Describe(model.fixed.inputs),
                                      is_constant ? nullptr : model.recipe_or_null(), seed));
  }

  RawOutputs::Pair Run(const NamedTensors& inputs) {
    for (size_t i = 0; i < context_.samples.items.size(); ++i) {
      if (AreEqual(inputs, Inputs(i))) return raw_.OfSample(i);
    }
    return raw_.Run(inputs);
  }

  void Probe(const Part& part, const NamedTensors& base, const NamedTensors& inputs,
             std::optional<Response>& response) {
    if (AreEqual(inputs, base)) return;
    const RawOutputs::Pair before = Run(base);
    const RawOutputs::Pair after = Run(inputs);
    const std::optional<double> source = Movement(before.model, after.model);
    if (!source) return;
    const double engine = Movement(before.engine, after.engine).value_or(kInfinity);
    if (!response) response = {part.description};
    response->model = std::max(response->model, *source);
    response->engine = std::max(response->engine, engine);
  }

  CheckContext& context_;
  RawOutputs raw_;
  NamedTensors zeros_;
};

std::optional<Finding> CheckResponse(const CheckContext& context, const Response& response) {
  if (response.model == 0)
    return Fail("the model ignores {}: changing it to other data or to zeros leaves the output as it was{}",
                response.input,
                context.samples.generated
                    ? ".\nIf it only counts within some range, give real data with --samples."
                    : "");
  if (response.model <= kFaint) {
    if (!context.samples.generated)
      return Fail("the model all but ignores {}: changing it moves the output by {:.1e}", response.input,
                  response.model);
    return Warn(
        "{} moves the model's output by only {:.1e} on generated data: real samples would show whether the "
        "model ignores it",
        response.input, response.model);
  }
  // In 8 bits, a small response is a few steps, and one of them is rounding.
  const double share = context.rounding() == Rounding::kEightBit ? kLeastShare / 2 : kLeastShare;
  if (IsWithinShare(response, share)) return std::nullopt;
  const bool is_noise = context.IsQuantized() && response.engine > response.model;
  return Fail("{} moves the model's output by {:.2g}, the engine's by {:.2g}{}", response.input,
              response.model, response.engine,
              std::string_view(is_noise ? ": what it adds is smaller than the noise of 8-bit rounding" : ""));
}

}  // namespace

Findings CheckSensitivity(CheckContext& context) {
  Prober prober(context);
  Findings findings;
  context.responses.clear();
  context.sensitivity.clear();
  for (const Part& part : PartsOf(context.model)) {
    const std::optional<Response> response = prober.Measure(part);
    if (!response) continue;
    context.responses.push_back(*response);
    if (!part.is_all_inputs) context.sensitivity.push_back({part.name, response->model, response->engine});
    // Changes to several inputs can cancel, so only the engine's side of that probe is judged.
    if (part.is_all_inputs && response->model <= kFaint) continue;
    if (const std::optional<Finding> finding = CheckResponse(context, *response))
      findings.push_back(finding->About(part.name));
  }
  const Graph& graph = context.model.fixed;
  for (const ValueId id : graph.inputs) {
    if (!Reaches(graph, id, context.model.OutputsInUse(graph)))
      context.sensitivity.push_back({graph.values[id].name});
  }
  if (context.responses.empty()) return {Skip("no input reaches a finite output")};
  const Response& least = *std::ranges::min_element(context.responses, {}, &Response::model);
  findings.push_back(Pass("{}{} moves the model's output by {:.2g}, and the engine's by {:.2g}",
                          context.responses.size() > 1 ? "every input counts; the weakest, " : "",
                          least.input + (context.responses.size() > 1 ? "," : ""), least.model,
                          least.engine));
  return findings;
}

}  // namespace assay
