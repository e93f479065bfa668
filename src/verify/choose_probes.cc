#include "verify/record.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/difference.h"
#include "base/text.h"
#include "verify/input_structure.h"

namespace assay {
namespace {

using Fills = std::map<std::string, float>;

// The chip's noise is not the simulation's, so a mistake must stand well clear of it.
constexpr double kLeastClarity = 3;

struct Outcome {
  NamedTensors model;
  NamedTensors simulated;
};

Outcome RunBoth(CheckContext& context, const NamedTensors& inputs) {
  return {context.reference.Run(inputs), context.Run(inputs)};
}

std::vector<int64_t> MostDifferent(const Tensor& one, const Tensor& other) {
  constexpr int64_t kMostPlaces = 64;
  const Tensor a = one.As(DataType::kFloat32);
  const Tensor b = other.As(DataType::kFloat32);
  std::vector<int64_t> places(a.size());
  std::iota(places.begin(), places.end(), 0);
  const auto end = places.begin() + std::min(kMostPlaces, a.size());
  std::ranges::partial_sort(places, end, std::greater(), [&](int64_t place) {
    return std::abs(a.values<float>()[place] - b.values<float>()[place]);
  });
  return {places.begin(), end};
}

// Points the probe at the output that tells the two apart best. Returns their distance, over the noise.
double Aim(const Outcome& right, const Outcome& wrong, Probe& probe) {
  double best = -1;
  for (const auto& [name, tensor] : right.model) {
    const Tensor& other = wrong.model.at(name);
    const auto is_unfit = [&](const Tensor& one) { return std::isinf(LargestDifference(tensor, one)); };
    if (is_unfit(other) || is_unfit(right.simulated.at(name)) || is_unfit(wrong.simulated.at(name))) continue;
    const std::vector<int64_t> places = MostDifferent(tensor, other);
    const std::vector<float> expected = ValuesAt(tensor, places);
    const std::vector<float> mistaken = ValuesAt(other, places);
    const double noise = std::max({DistanceBetween(expected, ValuesAt(right.simulated.at(name), places)),
                                   DistanceBetween(mistaken, ValuesAt(wrong.simulated.at(name), places)),
                                   PeakOf(tensor) / UINT8_MAX, 1e-30});
    const double clarity = DistanceBetween(expected, mistaken) / noise;
    if (!(clarity > best)) continue;
    best = clarity;
    probe.output = name;
    probe.places = places;
    probe.right = expected;
    probe.wrong = clarity >= kLeastClarity ? mistaken : std::vector<float>();
  }
  return best;
}

std::vector<std::string> InputsThatVary(const BoundModel& model, const std::set<std::string>& constants) {
  std::vector<std::string> names = NamesOf(model.signature.inputs);
  std::erase_if(names, [&](const std::string& name) {
    return constants.contains(name) || HasOwnValues(model.recipe_or_null(), name);
  });
  return names;
}

Finding CornersOf(CheckContext& context, const std::set<std::string>& constants, size_t example,
                  std::vector<Probe>& probes) {
  constexpr int kBlankPictures = 1;
  constexpr int kZeroHistory = 2;
  std::array<Fills, 4> fills;
  for (const std::string& name : InputsThatVary(context.model, constants)) {
    fills[IsPictureInput(context.model, name) ? kBlankPictures : kZeroHistory][name] = 0;
    fills[kBlankPictures | kZeroHistory][name] = 0;
  }
  const auto exists = [&](size_t corner) {
    return ((corner & kBlankPictures) == 0 || !fills[kBlankPictures].empty()) &&
           ((corner & kZeroHistory) == 0 || !fills[kZeroHistory].empty());
  };
  const auto state = [&](size_t corner, int part) { return (corner & part) != 0 ? "zero" : "real"; };
  const auto describe = [&](size_t corner) {
    if (!exists(kZeroHistory)) return Format("with {} pictures", state(corner, kBlankPictures));
    if (!exists(kBlankPictures)) return Format("with {} inputs", state(corner, kZeroHistory));
    return Format("with {} pictures and a {} history", state(corner, kBlankPictures),
                  state(corner, kZeroHistory));
  };

  std::array<Outcome, 4> outcomes;
  for (size_t corner = 0; corner < fills.size(); ++corner)
    outcomes[corner] = exists(corner)
                           ? RunBoth(context, Filled(context.samples.items[example].inputs, fills[corner]))
                           : outcomes[0];
  bool is_clear = false;
  for (size_t corner = 0; corner < fills.size(); ++corner) {
    for (const int changed : {kBlankPictures, kZeroHistory}) {
      if (!exists(corner | changed)) continue;
      Probe probe = {.check = "corners",
                     .description = describe(corner),
                     .example = example,
                     .fills = fills[corner],
                     .mistake = "run " + describe(corner ^ changed)};
      const Outcome& right = outcomes[corner];
      if (Aim(right, outcomes[corner ^ changed], probe) < 0)
        return Skip("{}, the model's outputs are not finite", probe.description);
      for (const Outcome& any : outcomes) {
        const Tensor& expected = any.model.at(probe.output);
        probe.limit = std::max({probe.limit, kAllowedWhenRounded * PeakOf(expected),
                                4 * LargestDifference(expected, any.simulated.at(probe.output))});
      }
      is_clear = is_clear || !probe.wrong.empty();
      probes.push_back(probe);
    }
  }
  if (!is_clear) return Skip("8-bit noise hides the difference between real and zero inputs");
  return Pass("recorded for the board: each kind of input, real and zero");
}

// An episode starts with copies of one frame and a history at rest, so the last example says most.
Finding ChooseCorners(CheckContext& context, const std::set<std::string>& constants,
                      std::vector<Probe>& probes) {
  Finding finding;
  for (size_t example = ExampleCount(context); example-- > 0 && finding.status != CheckStatus::kPass;) {
    probes.clear();
    finding = CornersOf(context, constants, example, probes);
  }
  return finding;
}

// Real frames look alike, so blank ones, and the two ends of the range, are tried too.
std::optional<Probe> BestSwap(CheckContext& context, const std::string& a, const std::string& b) {
  const auto& ranges = context.precision().quantization.ranges;
  std::vector<Fills> choices = {{}, {{a, 0}}, {{b, 0}}};
  if (ranges.contains(a) && ranges.contains(b)) {
    const float low = std::max(ranges.at(a)[0], ranges.at(b)[0]);
    const float high = std::min(ranges.at(a)[1], ranges.at(b)[1]);
    choices.insert(choices.end(), {{{a, low}, {b, high}}, {{a, high}}, {{b, high}}});
  }
  std::optional<Probe> best;
  double clearest = kLeastClarity;
  for (size_t example = ExampleCount(context); example-- > 0 && clearest < 4 * kLeastClarity;) {
    for (const Fills& fills : choices) {
      Probe probe = {.check = "swaps",
                     .description = Format("on the probe for '{}' and '{}'", a, b),
                     .example = example,
                     .fills = fills,
                     .mistake = "the two are swapped"};
      NamedTensors inputs = Filled(context.samples.items[example].inputs, fills);
      const Outcome right = RunBoth(context, inputs);
      std::swap(inputs.at(a), inputs.at(b));
      const double clarity = Aim(right, RunBoth(context, inputs), probe);
      if (clarity < clearest) continue;
      clearest = clarity;
      best = probe;
    }
  }
  return best;
}

Findings ChooseSwaps(CheckContext& context, std::vector<Probe>& probes) {
  const auto pairs = LikePairs(context.model);
  if (pairs.empty()) return {};
  Findings findings = {Pass("recorded for the board: probes that show a swap in {} of like inputs",
                            Counted(std::ssize(pairs), "pair"))};
  for (const auto& [a, b] : pairs) {
    if (const std::optional<Probe> probe = BestSwap(context, a, b)) {
      probes.push_back(*probe);
    } else {
      findings.push_back(Skip("no probe shows a swap of '{}' and '{}' above the 8-bit noise", a, b));
    }
  }
  return findings;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> LikePairs(const BoundModel& model) {
  const std::vector<TensorInfo> inputs = model.fixed.Describe(model.fixed.inputs);
  std::vector<std::pair<std::string, std::string>> pairs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t j = i + 1; j < inputs.size(); ++j) {
      if (inputs[i].shape == inputs[j].shape && inputs[i].type == inputs[j].type)
        pairs.emplace_back(inputs[i].name, inputs[j].name);
    }
  }
  return pairs;
}

ChosenProbes ChooseProbes(CheckContext& context, const std::set<std::string>& constants) {
  ChosenProbes chosen;
  chosen.findings["corners"] =
      FindingsOf([&] { return Findings{ChooseCorners(context, constants, chosen.probes)}; });
  chosen.findings["swaps"] = FindingsOf([&] { return ChooseSwaps(context, chosen.probes); });
  return chosen;
}

}  // namespace assay
