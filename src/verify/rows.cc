#include "verify/input_structure.h"

#include <algorithm>

#include "base/difference.h"
#include "engine/batching.h"
#include "engine/generate.h"
#include "verify/check_context.h"
#include "verify/differences.h"

namespace assay {

NamedTensors DistinctRows(const BoundModel& model, const Samples& samples, int count) {
  constexpr uint32_t kUnusedSeeds = 1000;
  std::vector<NamedTensors> chosen;
  const auto is_new = [&](const NamedTensors& sample) {
    return std::ranges::none_of(chosen, [&](const NamedTensors& other) {
      return std::ranges::any_of(model.signature.input_batch_axes, [&](const auto& batched) {
        const std::string& name = batched.first;
        return !HasOwnValues(model.recipe_or_null(), name) && AreIdentical(sample.at(name), other.at(name));
      });
    });
  };
  for (const Sample& sample : samples.items) {
    if (std::ssize(chosen) * model.sample_batch < count && is_new(sample.inputs))
      chosen.push_back(sample.inputs);
  }
  while (std::ssize(chosen) * model.sample_batch < count) {
    chosen.push_back(GenerateTensors(model.fixed.Describe(model.fixed.inputs), model.recipe_or_null(),
                                     kUnusedSeeds + chosen.size()));
  }
  NamedTensors inputs = samples.items[0].inputs;
  for (const auto& [name, axis] : model.signature.input_batch_axes) {
    std::vector<Tensor> parts;
    for (const NamedTensors& sample : chosen) parts.push_back(sample.at(name));
    inputs[name] = Concatenate(parts, axis);
  }
  return inputs;
}

std::optional<std::string> FindRowDependence(const BoundModel& model, const Samples& samples,
                                             Reference& reference) {
  const Signature& signature = model.signature;
  const NamedTensors rows = DistinctRows(model, samples, 2);
  const int64_t count = CountSamples(signature, rows);
  NamedTensors together;
  Answers apart;
  try {
    // Both rows, since a model may read its sequence forwards or backwards.
    for (const int64_t row : {0, 1})
      apart.push_back(reference.Run(SelectSamples(signature, rows, std::vector(model.sample_batch, row))));
    together = reference.Run(rows);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnsupported && apart.empty()) throw;
    return std::nullopt;  // The model takes only one row, so one at a time is the only meaning.
  }
  for (const auto& [name, all] : together) {
    const std::optional<int> axis = BatchAxisOf(signature, name);
    if (!axis) continue;
    if (*axis >= std::ssize(all.shape()) || all.shape()[*axis] != count) {
      // Otherwise a frozen reshape has run the rows together, or their number depends on the data.
      if (model.sample_batch == 1 && all.size() == apart[0].at(name).size()) return name;
      continue;
    }
    Answers alone;
    Answers among;
    for (const int row : {0, 1}) {
      alone.push_back({{name, apart[row].at(name)}});
      if (model.sample_batch > 1) alone[row] = SelectOutputRows(signature, alone[row], count, 0, 1);
      among.push_back(SelectOutputRows(signature, {{name, all}}, count, row, 1));
    }
    const OutputError found = ErrorOf(model, name, alone, among);
    // Another batch size may use another algorithm, and so another order of summation.
    if (found.IsWithin() ||
        (reference.rounding() == Rounding::kFloat16 && found.error <= kAllowedWhenRounded))
      continue;
    if (!(found.error <=
          4 * ErrorOf(model, name, reference.answers(), reference.disturbed_answers(reference.rounding()))
                  .error))
      return name;
  }
  return std::nullopt;
}

}  // namespace assay
