#include <algorithm>

#include "backends/half_simulator.h"
#include "base/text.h"
#include "verify/checks/checks.h"
#include "verify/drop.h"
#include "verify/output_error.h"

namespace assay {
namespace {

std::string DescribeChoice(const Manifest& manifest) {
  constexpr size_t kMostNamed = 4;
  std::string text = Format("{} in FP16", Counted(std::ssize(manifest.half_nodes), "node"));
  for (const auto& [reason, names] : manifest.float_nodes) {
    std::string listed = QuotedList(std::span(names).first(std::min(names.size(), kMostNamed)));
    if (names.size() > kMostNamed)
      listed = Format("{} nodes, from '{}' to '{}'", names.size(), names.front(), names.back());
    text += Format("\nkept in FP32, for {}: {}", reason, listed);
  }
  return text;
}

}  // namespace

Findings CheckPrecision(CheckContext& context) {
  const BoundModel& model = context.model;
  if (model.budget) return {*model.budget};
  if (model.manifest.info.precision == "int8") {
    return {Skip("{} in INT8, whose budget was judged at the build. On {} the drop is {:.2g}%",
                 Counted(std::ssize(model.manifest.quantization.layers), "layer"),
                 context.samples.Describe(context.samples.items.size()),
                 100 * DropBetween(model, context.reference.answers(), context.answers()))};
  }
  if (model.manifest.info.precision != "fp16")
    return {Skip("the model keeps the precision that it was given in")};
  if (model.manifest.half_nodes.empty())
    return {Pass("no node could be lowered: {}", DescribeChoice(model.manifest))};
  // The other checks have then judged the real thing.
  if (context.IsLowered()) return {Pass("{}", DescribeChoice(model.manifest))};

  Manifest manifest = model.manifest;
  manifest.info.stages = {{kHalfSimulator, NamesOf(manifest.info.inputs), NamesOf(manifest.info.outputs)}};
  const Pipeline pipeline(model.graph, manifest, {context.threads});
  CheckContext simulated = {model, context.samples, context.reference, manifest.info.stages, pipeline, context.threads};
  Findings findings;
  for (const auto check : {CheckParity, CheckResults, CheckSensitivity}) {
    for (const Finding& finding : check(simulated)) {
      if (finding.status == CheckStatus::kFail)
        findings.push_back(Fail("in simulated FP16, {}\nThe model needs more precision there: use "
                                "--keep-float, or build it without --fp16.",
                                finding.message)
                               .About(finding.culprit));
    }
    if (!findings.empty()) return findings;
  }
  return {
      Pass("with FP16's rounding simulated, the outputs are within {:.2g} of the model's; this back end "
           "computes in FP32.\n{}",
           WorstErrorOf(model, context.reference.answers(), simulated.answers()).error,
           DescribeChoice(model.manifest))};
}

}  // namespace assay
