#include "verify/gate.h"

#include "base/files.h"
#include "builder/stages.h"
#include "engine/pipeline_spec.h"
#include "support/graph_builder.h"
#include "support/testing.h"
#include "support/verdicts.h"

namespace assay {
namespace {

using testing::StartsWith;

// y = gain * (a + weight_of_b * b)
Graph Sum(float gain, float weight_of_b = 1) {
  GraphBuilder builder;
  const ValueId a = builder.Input({kOpen, 4});
  const ValueId b = builder.Input({kOpen, 4});
  const ValueId sum = builder.Add("Add", {a, builder.Add("Mul", {b, builder.Scalar(weight_of_b)})});
  Graph graph = builder.Finish({builder.Add("Mul", {sum, builder.Scalar(gain)})});
  graph.values[b].name = "b";
  return graph;
}

// The engine is compiled from a graph of its own, so that a test can make it wrong.
Verdict GateOf(const Graph& source, const Graph& compiled, const GateRules& rules = {},
               const Proposal& proposal = {}) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder / "model.onnx", WriteOnnx(source));
  const BoundModel model = BindModel(folder / "model.onnx", {}, "model.onnx").model;
  const Samples samples = LoadSamples(model, {});
  Reference reference(model, samples, 1);
  const Pipeline pipeline(compiled, {model.signature, StagesOn("cpu", compiled, model.signature)}, {});
  CheckContext context = {model, samples, reference, pipeline, 1, proposal};
  return RunGate(context, rules, [](const std::string& /*step*/) {});
}

TEST(GateTest, PassesARightEngineAndSkipsWhatItCannotCheck) {
  const Verdict verdict = GateOf(Sum(1), Sum(1));
  EXPECT_TRUE(verdict.passed());
  EXPECT_THAT(OutcomeOf(verdict, "parity"), StartsWith("pass"));
  EXPECT_THAT(OutcomeOf(verdict, "recipe"), StartsWith("skipped"));
  EXPECT_EQ(OutcomeOf(verdict, "calibration"), "absent");
  EXPECT_EQ(verdict.sensitivity.size(), 2);
}

TEST(GateTest, FailsAnEngineThatIsSlightlyWrong) {
  EXPECT_THAT(OutcomeOf(GateOf(Sum(1), Sum(1.001F)), "parity"), StartsWith("fail"));
}

TEST(GateTest, AWaiverMustNameTheCulprit) {
  const auto sensitivity = [](const std::string& waiver) {
    return OutcomeOf(GateOf(Sum(1, 0), Sum(1, 0), {.allow = {waiver}}), "sensitivity");
  };
  EXPECT_THAT(sensitivity("sensitivity:a"), StartsWith("fail: the model ignores 'b'"));
  EXPECT_THAT(sensitivity("sensitivity:b"), StartsWith("warn: waived by --allow"));
}

TEST(GateTest, ARequiredCheckFailsIfItIsSkipped) {
  EXPECT_THAT(OutcomeOf(GateOf(Sum(1), Sum(1), {.require = {"recipe"}}), "recipe"),
              StartsWith("fail: it is required"));
  EXPECT_ERROR(ValidateRules({.require = {"recipy"}}), "did you mean 'recipe'?");
}

TEST(GateTest, TheBuildersFindingsJoinTheCheckOfTheirName) {
  const Verdict verdict = GateOf(Sum(1), Sum(1), {.calibrates = true},
                                 {{{"calibration", {Warn("too few")}}, {"ranges", {Fail("too wide")}}}});
  EXPECT_EQ(OutcomeOf(verdict, "calibration"), "warn: too few");
  EXPECT_EQ(OutcomeOf(verdict, "ranges"), "fail: too wide");
}

}  // namespace
}  // namespace assay
