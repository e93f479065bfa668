// LSTM and GRU on the cpu back end, against unoptimised ONNX Runtime.
#include <gmock/gmock.h>

#include "backends/run_on_cpu.h"
#include "support/graph_builder.h"
#include "support/tensors.h"

namespace assay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Form {
  std::string op = "LSTM";
  int64_t steps = 1;
  int64_t batch = 1;
  int64_t inputs = 5;
  int64_t hidden = 8;
  std::string direction = "forward";
  bool has_bias = true;
  bool has_hidden = true;
  bool has_cell = true;
  bool has_peepholes = false;
  std::vector<int32_t> lengths;
  Attributes attributes;
};

Graph GraphOf(const Form& form) {
  GraphBuilder builder;
  const bool is_lstm = form.op == "LSTM";
  const int64_t directions = form.direction == "bidirectional" ? 2 : 1;
  const int64_t rows = (is_lstm ? 4 : 3) * form.hidden;
  const Shape state = {directions, form.batch, form.hidden};
  std::vector<ValueId> inputs = {
      builder.Input({form.steps, form.batch, form.inputs}),
      builder.Weights({directions, rows, form.inputs}, 0.5F),
      builder.Weights({directions, rows, form.hidden}, 0.3F),
      form.has_bias ? builder.Weights({directions, 2 * rows}) : kNoValue,
      form.lengths.empty() ? kNoValue : builder.Constant(Tensor::From({form.batch}, form.lengths)),
      form.has_hidden ? builder.Input(state) : kNoValue};
  if (is_lstm) inputs.push_back(form.has_cell ? builder.Input(state) : kNoValue);
  if (form.has_peepholes) inputs.push_back(builder.Weights({directions, 3 * form.hidden}));
  Attributes attributes = form.attributes;
  attributes["hidden_size"] = form.hidden;
  attributes["direction"] = form.direction;
  return builder.Finish(builder.AddWithOutputs(is_lstm ? 3 : 2, form.op, inputs, attributes));
}

std::vector<Tensor> InputsFor(const Graph& graph, Random& random) {
  std::vector<Tensor> inputs;
  for (const Shape& shape : InputShapesOf(graph)) inputs.push_back(random.Floats(shape));
  return inputs;
}

std::vector<std::string> Objections(const Form& form) {
  Random random(0);
  const Graph graph = GraphOf(form);
  return CpuBackend().Unsupported(graph, OptionsFor(InputsFor(graph, random)));
}

// A serialised AttributeProto: its name is field 1, its strings field 9, and its type field 20.
Attributes Activations(const std::vector<std::string>& names) {
  std::string bytes = std::string("\x0a\x0b") + "activations";
  for (const std::string& name : names) bytes += std::string{'\x4a', static_cast<char>(name.size())} + name;
  return {{"activations", Opaque{bytes + "\xa0\x01\x08"}}};
}

TEST(CpuRecurrences, GiveTheReferenceAnswers) {
  ForEachSeed(300, [](Random& random) {
    Form form = {.op = random.Pick<std::string>({"LSTM", "GRU"}),
                 .steps = random.Pick({1, 1, 2, 7}),
                 .batch = random.Pick({1, 1, 3}),
                 .inputs = random.Between(1, 20),
                 .hidden = random.Pick({1, 5, 16, 37}),
                 .direction = random.Pick<std::string>({"forward", "reverse", "bidirectional"}),
                 .has_bias = !random.OneIn(3),
                 .has_hidden = !random.OneIn(3),
                 .has_cell = !random.OneIn(3)};
    if (form.op == "GRU") form.attributes["linear_before_reset"] = int64_t{random.Between(0, 1)};
    if (random.OneIn(5)) form.lengths.assign(form.batch, static_cast<int32_t>(form.steps));
    Graph graph = GraphOf(form);
    if (random.OneIn(3)) {  // Any output may be omitted.
      const int omitted = random.Between(0, std::ssize(graph.outputs) - 1);
      graph.nodes[0].outputs[omitted] = kNoValue;
      graph.outputs.erase(graph.outputs.begin() + omitted);
    }
    const std::vector<Tensor> inputs = InputsFor(graph, random);
    const std::vector<Tensor> expected = Runtime(graph, {}).Run(inputs);
    const std::vector<Tensor> actual = RunOnCpu(graph, inputs, random.Between(1, 2));
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(IsClose(actual[i], expected[i], 1e-4)) << i;
  });
}

TEST(CpuRecurrences, OneTimeStepIsAFewStepsOfThePlan) {
  const auto count_steps = [](const Form& form) {
    Random random(0);
    Graph graph = GraphOf(form);
    graph.outputs.erase(graph.outputs.begin());
    const std::vector<Tensor> inputs = InputsFor(graph, random);
    std::vector<StepTime> profile;
    CpuBackend().Compile(graph, OptionsFor(inputs))->NewSession()->Run(OnHost(inputs), &profile);
    return profile.size();
  };
  EXPECT_LE(count_steps({}), 8);
  EXPECT_LE(count_steps({.op = "GRU", .attributes = {{"linear_before_reset", int64_t{1}}}}), 6);
}

TEST(CpuRecurrences, OtherFormsAreDeclinedWithTheReason) {
  const auto declines = [](const Form& form, const std::string& reason) {
    EXPECT_THAT(Objections(form), ElementsAre(HasSubstr(reason)));
  };
  declines({.has_peepholes = true}, "peepholes");
  declines({.steps = 3, .batch = 2, .lengths = {3, 2}}, "sequence_lens");
  declines({.op = "GRU", .attributes = {{"clip", 1.0F}}}, "clip");
  declines({.attributes = {{"input_forget", int64_t{1}}}}, "input_forget");
  declines({.attributes = {{"layout", int64_t{1}}}}, "layout");
  declines({.attributes = Activations({"Sigmoid", "Relu", "Tanh"})}, "activations");
  declines({.steps = 129}, "129 steps");
}

TEST(CpuRecurrences, TheDefaultActivationsMayBeSpelledOut) {
  EXPECT_THAT(Objections({.attributes = Activations({"Sigmoid", "Tanh", "Tanh"})}), IsEmpty());
  EXPECT_THAT(Objections({.op = "GRU",
                          .direction = "bidirectional",
                          .attributes = Activations({"Sigmoid", "Tanh", "Sigmoid", "Tanh"})}),
              IsEmpty());
}

}  // namespace
}  // namespace assay
