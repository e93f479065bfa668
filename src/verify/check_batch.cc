#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "engine/batching.h"
#include "verify/checks.h"
#include "verify/difference.h"

namespace assay {
namespace {

// The samples in turn, as one batch of the engine's. The first is not the one that solo runs start with.
Finding CompareRows(Trial& trial, int batch) {
  const size_t count = trial.samples.items.size();
  std::vector<NamedTensors> rows;
  Answers solo;
  for (size_t i = 1; i <= static_cast<size_t>(batch); ++i) {
    rows.push_back(trial.samples.items[i % count].inputs);
    std::erase_if(rows.back(),
                  [&](const auto& entry) { return !trial.subject.manifest.batched.contains(entry.first); });
  }
  NamedTensors inputs = JoinRows(rows);
  inputs.insert(trial.samples.items[0].inputs.begin(), trial.samples.items[0].inputs.end());
  const NamedTensors outputs = trial.pipeline.Run(inputs);

  Answers together(batch);
  for (int64_t row = 0; row < batch; ++row) {
    const bool is_known = std::cmp_less(row, count);
    solo.push_back(is_known ? trial.Run(SelectSamples(trial.subject.manifest, inputs, {&row, 1}))
                            : solo[row - count]);
    for (const auto& [name, output] : outputs) {
      if (output.shape().empty() || output.shape()[0] != batch) {
        return Fail(
            "at a batch of {}, '{}' has shape {}, so the export froze the batch: export it with a dynamic "
            "batch, or build with --batch 1",
            batch, name, ToString(output.shape()));
      }
      together[row][name] = output.Rows(row, 1);
    }
  }
  for (const auto& [name, output] : outputs) {
    const OutputError found = ErrorOf(trial.subject, name, solo, together);
    if (found.IsWithin()) continue;
    // Another batch size may use another algorithm, and so another order of summation.
    if (found.error <=
        4 * ErrorOf(trial.subject, name, trial.reference.answers(), trial.reference.disturbed_answers())
                .error)
      continue;
    return Fail(
        "in a batch of {}, row {} of '{}' differs by {:.2g} from that sample run alone: the rows of a batch "
        "affect "
        "each other",
        batch, found.sample, name, found.error);
  }
  return Pass("");
}

}  // namespace

Finding CheckBatch(Trial& trial) {
  const BatchProfile& profile = trial.subject.manifest.info.batch;
  if (profile.max == 1) return Skip("the engine runs one sample at a time");
  if (trial.subject.solo > 1) return Skip("the model fixes its batch at {}", trial.subject.solo);
  std::vector<std::string> sizes;
  for (const int batch : std::set{profile.min, profile.opt, profile.max}) {
    sizes.push_back(std::to_string(batch));
    if (batch == 1) continue;
    if (Finding finding = CompareRows(trial, batch); finding.status != CheckStatus::kPass) return finding;
  }
  return Pass("in batches of {}, each row equals its solo run", Join(sizes, ", "));
}

}  // namespace assay
