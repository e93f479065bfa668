#include <algorithm>

#include "backends/half_simulator.h"
#include "base/text.h"
#include "verify/checks/checks.h"
#include "verify/differences.h"

namespace assay {
namespace {

std::string DescribeChoice(const CheckContext& context) {
  constexpr size_t kMostNamed = 4;
  const Precision& precision = context.precision();
  std::string text =
      Format("{} in {}", Counted(std::ssize(precision.half_nodes), context.IsBf16() ? "layer" : "node"),
             context.HalfName());
  for (const auto& [reason, names] : precision.float_nodes) {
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
  const Precision& precision = context.precision();
  if (!context.proposal.findings["precision"].empty()) return {};  // The lowering has judged its own budget.
  if (precision.name == "int8") {
    return {Skip("{} in INT8, whose budget was judged at the build. On {} the drop is {:.2g}%",
                 Counted(std::ssize(precision.quantization.layers), "layer"),
                 context.samples.Describe(context.samples.items.size()),
                 100 * DropBetween(model, context.reference.answers(), context.answers()))};
  }
  if (precision.name != "fp16" && !context.IsBf16())
    return {Skip("the model keeps the precision that it was given in")};
  if (precision.half_nodes.empty()) return {Pass("no node could be lowered: {}", DescribeChoice(context))};
  // The other checks have then judged the real thing.
  if (context.ComputesInHalf()) return {Pass("{}", DescribeChoice(context))};

  PipelineSpec spec = context.pipeline.spec();
  if (context.IsBf16()) {
    SimulateBf16(spec.stages);
  } else {
    spec.stages = {{kHalfSimulator, NamesOf(model.signature.inputs), NamesOf(model.signature.outputs)}};
  }
  const Pipeline pipeline(model.graph, std::move(spec), {context.threads});
  CheckContext simulated = {model, context.samples, context.reference, pipeline, context.threads};
  if (context.IsBf16()) context.simulated_bf16 = simulated.answers();
  const std::string advice =
      Format("{}The model needs more precision there: use --keep-float, or build it without {}.",
             std::string_view(context.samples.generated
                                  ? "Generated samples can mislead, so first give real ones with --samples.\n"
                                  : ""),
             std::string_view(context.IsBf16() ? "--precision bf16" : "--fp16"));
  Findings findings;
  for (const auto check : {CheckParity, CheckResults, CheckSensitivity}) {
    for (const Finding& finding : check(simulated)) {
      if (finding.status == CheckStatus::kFail)
        findings.push_back(Fail("in simulated {}, {}\n{}", context.HalfName(), finding.message, advice)
                               .About(finding.culprit));
    }
    if (!findings.empty()) return findings;
  }
  return {
      Pass("with {}'s rounding simulated, the outputs are within {:.2g} of the model's; this {} "
           "computes in FP32.\n{}",
           context.HalfName(), WorstErrorOf(model, context.reference.answers(), simulated.answers()).error,
           std::string_view(context.IsBf16() ? "processor has no BF16, and" : "back end"),
           DescribeChoice(context))};
}

}  // namespace assay
