#include "backends/cpu/chain.h"

#include <algorithm>

#include "backends/cpu/executable.h"
#include "backends/cpu/step_trial.h"
#include "passes/passes.h"
#include "support/graph_builder.h"
#include "support/tensors.h"

namespace assay {
namespace {

// Layers that are cheap to compute, on pictures that are too large for any core's cache.
class WideNetwork : GraphBuilder {
 public:
  explicit WideNetwork(Random& random) : dice_(random) {}

  Plan Planned() {
    const int64_t width = NearCacheBytes() / 8192;
    ValueId x =
        Input({dice_.Between(1, 2), dice_.Pick({3, 8}), dice_.Between(90, 130), width + dice_.Between(0, 3)});
    x = Layer(x, 16, 3, 1);
    for (int blocks = dice_.Between(1, 2); blocks > 0; --blocks) x = Block(x);
    Graph graph = Finish({x});
    Simplify(graph);
    Plan plan = MakePlan(graph);
    FeedPlanesToStems(plan);
    return plan;
  }

 private:
  ValueId Layer(ValueId x, int64_t channels, int64_t size, int64_t stride, int64_t groups = 1) {
    const int64_t dilation = groups > 1 && dice_.OneIn(4) ? 2 : 1;
    return Add("Conv",
               {x, Weights({channels, ShapeOf(x)[1] / groups, size, size}, 0.3F), Weights({channels})},
               {{"pads", Ints(4, size / 2 * dilation)},
                {"strides", Ints(2, stride)},
                {"dilations", Ints(2, dilation)},
                {"group", groups}});
  }

  ValueId Block(ValueId x) {
    const ValueId wide = Add("HardSwish", {Layer(x, 40, 1, 1)});
    switch (dice_.Between(0, 4)) {
      case 0:
        return Add("Add", {Layer(Layer(wide, 40, dice_.Pick({3, 5}), 1, 40), 16, 1, 1), x});
      case 1:
        return Layer(Add("Mul", {Layer(wide, 40, 3, 2, 40), Input({ShapeOf(x)[0], 40, 1, 1})}), 16, 1, 1);
      case 2:
        return Layer(Add("Concat", {wide, Layer(wide, 8, 3, 1)}, {{"axis", int64_t{1}}}), 16, 1, 1);
      case 3:
        return Layer(Add("AveragePool", {wide},
                         {{"kernel_shape", Ints{3, 3}},
                          {"pads", Ints(4, 1)},
                          {"strides", Ints{2, 2}},
                          {"ceil_mode", int64_t{1}},
                          {"count_include_pad", int64_t{1}}}),
                     16, 1, 1);
      default:
        const ValueId tokens = Add("Transpose", {x}, {{"perm", Ints{0, 2, 3, 1}}});
        const ValueId hidden = Add("Relu", {Add("MatMul", {tokens, Weights({16, 48})})});
        return Add("Transpose", {Add("MatMul", {hidden, Weights({48, 16})})}, {{"perm", Ints{0, 3, 1, 2}}});
    }
  }

  Random& dice_;
};

// Returns the output, and adds the number of steps that ran in bands to `banded`.
Tensor RunWithBands(const Plan& plan, const Machine& machine, int factor, int64_t& banded) {
  Choices choices;
  for (const Chain& chain : ProposeChains(plan, machine))
    choices.Set(plan, {chain.first, chain.end, chain.bands * factor}, machine);
  Random random(0);
  std::vector<Tensor> inputs;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.kind == Buffer::kInput) inputs.push_back(random.Floats({buffer.size}));
  }
  const std::vector<Tensor> outputs = {Tensor(DataType::kFloat32, plan.output_shapes[0])};
  WeightCache weights;
  ThreadPool pool(machine.threads);
  RunMemory memory;
  std::vector<StepTime> steps;
  Executable(plan, machine, weights, choices).Run(inputs, outputs, pool, memory, &steps);
  EXPECT_EQ(steps.size(), plan.steps.size());
  banded +=
      std::ranges::count_if(steps, [](const StepTime& step) { return step.operation.ends_with("bands"); });
  return outputs[0];
}

TEST(Chains, GiveTheSameAnswersToTheBitInAnyNumberOfBands) {
  int64_t banded = 0;
  ForEachSeed(14, [&](Random& random) {
    const Plan plan = WideNetwork(random).Planned();
    const Machine machine = {.threads = random.Between(1, 3)};
    int64_t unbanded = 0;
    const Tensor expected = RunWithBands(plan, machine, 0, unbanded);
    EXPECT_EQ(unbanded, 0);
    for (const int factor : {1, 3, 1000})
      EXPECT_TRUE(IsClose(RunWithBands(plan, machine, factor, banded), expected, 0));
  });
  EXPECT_GT(banded, 50);
}

TEST(Chains, AreNotProposedWhereABandWouldReadRowsThatOthersAlsoNeed) {
  GraphBuilder builder;
  const ValueId wide = builder.Add(
      "Conv", {builder.Input({1, 8, 400, NearCacheBytes() / 16384}), builder.Weights({64, 8, 1, 1})});
  const ValueId pooled = builder.Add("MaxPool", {wide}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints(4, 1)}});
  const auto chains_the_pool = [&](const std::vector<ValueId>& outputs) {
    Graph graph = builder.Finish(outputs);
    Simplify(graph);
    return !ProposeChains(MakePlan(graph), {.threads = 2}).empty();
  };
  EXPECT_TRUE(chains_the_pool({pooled}));
  EXPECT_FALSE(chains_the_pool({pooled, wide}));
}

TEST(Attention, NeedsMemoryInProportionToTheTokens) {
  const auto bytes_for = [](int64_t tokens) {
    GraphBuilder builder;
    const ValueId x = builder.Input({4, tokens, 32});
    const ValueId scores =
        builder.Add("MatMul", {x, builder.Add("Transpose", {x}, {{"perm", Ints{0, 2, 1}}})});
    Graph graph = builder.Finish({builder.Add("MatMul", {builder.Add("Softmax", {scores}), x})});
    FuseAttention(graph);
    WeightCache weights;
    return Executable(MakePlan(graph), {.threads = 2}, weights, {}).memory_bytes();
  };
  EXPECT_LE(bytes_for(16000), 16 * bytes_for(1000));
}

}  // namespace
}  // namespace assay
