#include "assay/policy.h"

#include <atomic>
#include <cmath>

#include "assay/build.h"
#include "base/files.h"
#include "graph/onnx.h"
#include "support/graph_builder.h"
#include "support/testing.h"

// Every allocation in this program passes through here, whichever library makes it. The sanitizers bring an
// allocator of their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define ASSAY_COUNTS_ALLOCATIONS
namespace {
std::atomic<int64_t> allocations = 0;
}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}

int posix_memalign(void** result, size_t alignment, size_t size) {
  *result = aligned_alloc(alignment, size);
  return *result == nullptr ? ENOMEM : 0;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#endif

namespace assay {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;
using Floats = std::vector<float>;

// Five joints, which show what the model was given: the mean red of each of three frames, then the first
// joint of each of two past actions. `gain` multiplies them all.
class Mirror : public testing::Test {
 protected:
  Policy Load(const std::string& picture_keys = "", const std::string& action_keys = "") {
    GraphBuilder builder;
    const ValueId images = builder.Input({kOpen, 3, 3, 8, 8});
    const ValueId history = builder.Input({kOpen, 2, 5});
    const ValueId gain = builder.Input({kOpen, 1});
    const auto first_along_last = [&](ValueId value) {
      return builder.Add("Gather", {value, builder.Constant(Tensor::From<int64_t>({}, {0}))},
                         {{"axis", int64_t{2}}});
    };
    const ValueId colors =
        builder.Add("ReduceMean", {images, builder.List({3, 4})}, {{"keepdims", int64_t{0}}});
    const ValueId seen =
        builder.Add("Concat", {first_along_last(colors), first_along_last(history)}, {{"axis", int64_t{1}}});
    Graph graph = builder.Finish({builder.Add("Mul", {seen, gain})});
    graph.values[images].name = "images";
    graph.values[history].name = "history";
    graph.values[gain].name = "gain";

    WriteFileAtomically(folder_ / "model.onnx", WriteOnnx(graph));
    WriteFileAtomically(folder_ / "recipe.toml",
                        "task = 'policy'\n[inputs.images]\ndivide_by = 1\n" + picture_keys +
                            "\n[inputs.history]\nfeed = 'history'\nrest = 7\n[output]\n" + action_keys);
    const BuildOptions options = {.recipe = folder_ / "recipe.toml", .backend = "cpu"};
    EXPECT_TRUE(Build(folder_ / "model.onnx", folder_ / "policy.assay", options).engine.verdict.passed());
    return Policy(folder_ / "policy.assay", {.threads = 2});
  }

  static Picture Red(uint8_t level, int width = 8, int height = 8) {
    Picture picture = {width, height, PixelFormat::kRgb, std::vector<uint8_t>(size_t{3} * width * height)};
    for (size_t i = 0; i < picture.pixels.size(); i += 3) picture.pixels[i] = level;
    return picture;
  }

  const Floats& Step(Policy& policy, PictureView picture, float gain = 1,
                     std::span<const float> executed = {}) {
    const NamedPicture frame = {"images", picture};
    const NamedValues values = {"gain", {&gain, 1}};
    report_ = policy.Step({{&frame, 1}, {&values, 1}, executed}, action_);
    return action_;
  }

  TemporaryFolder folder_;
  Floats action_ = Floats(5);
  StepReport report_;
};

TEST_F(Mirror, TheFirstFrameFillsTheWindowAndActionsBecomeHistory) {
  Policy policy = Load();
  EXPECT_THAT(Step(policy, Red(10)), ElementsAre(10, 10, 10, 7, 7));
  EXPECT_THAT(Step(policy, Red(20)), ElementsAre(10, 10, 20, 7, 10));
  EXPECT_THAT(Step(policy, Red(30)), ElementsAre(10, 20, 30, 10, 10));
  EXPECT_THAT(Step(policy, Red(40)), ElementsAre(20, 30, 40, 10, 10));
  EXPECT_THAT(Step(policy, Red(50)), ElementsAre(30, 40, 50, 10, 20));
}

TEST_F(Mirror, WhatWasExecutedReplacesWhatWasCommanded) {
  Policy policy = Load();
  Step(policy, Red(10));
  EXPECT_THAT(Step(policy, Red(20), 1, Floats(5, 3)), ElementsAre(10, 10, 20, 7, 3));
  EXPECT_THAT(Step(policy, Red(30)), ElementsAre(10, 20, 30, 3, 10));
}

TEST_F(Mirror, ResetEqualsANewPolicyAndTakesTheRestingHistory) {
  Policy policy = Load();
  Step(policy, Red(10));
  Step(policy, Red(20));
  policy.Reset();
  EXPECT_THAT(Step(policy, Red(30)), ElementsAre(30, 30, 30, 7, 7));
  policy.Reset(Floats(5, 2));
  EXPECT_THAT(Step(policy, Red(30)), ElementsAre(30, 30, 30, 2, 2));
  policy.Reset(Floats{4, 0, 0, 0, 0, 5, 0, 0, 0, 0});
  EXPECT_THAT(Step(policy, Red(30)), ElementsAre(30, 30, 30, 4, 5));
  EXPECT_ERROR(policy.Reset(Floats(3)), "'resting' has 3 values");
}

TEST_F(Mirror, ActionsAreRawOutsideAndClampingIsReported) {
  Policy policy = Load("", "mean = 1\nstd = 2\nhigh = [15, 99, 99, 99, 99]");
  EXPECT_THAT(Step(policy, Red(10)), ElementsAre(15, 21, 21, 7, 7));
  EXPECT_THAT(report_.clamped, ElementsAre(0));
  EXPECT_THAT(Step(policy, Red(10), 0.5F), ElementsAre(11, 11, 11, 4, 8));  // It remembers 15, not 21.
  EXPECT_TRUE(report_.clamped.empty());
}

TEST_F(Mirror, AStridedBgrPictureEqualsADenseRgbOne) {
  Policy policy = Load();
  std::vector<uint8_t> pixels(size_t{8} * 40, 200);
  for (size_t row = 0; row < 8; ++row) {
    for (size_t x = 0; x < 8; ++x) pixels[(row * 40) + (x * 3) + 2] = 10;
  }
  EXPECT_THAT(Step(policy, {pixels.data(), 8, 8, 40, PixelFormat::kBgr}), ElementsAre(10, 10, 10, 7, 7));
}

TEST_F(Mirror, AFailedStepLeavesTheActionAndTheStateAsTheyWere) {
  Policy policy = Load("", "low = -100\nhigh = 100");
  for (const uint8_t level : {10, 20, 30}) Step(policy, Red(level));
  const Floats before = action_;
  EXPECT_ERROR(Step(policy, Red(99), 3e38F, Floats(5, 1)), "the policy gave inf for joint 0");
  EXPECT_ERROR(Step(policy, Red(99), NAN), "'gain' holds NaN");
  EXPECT_ERROR(Step(policy, Red(99), 1, Floats(4)), "'executed' has 4 values");
  EXPECT_ERROR(policy.Step(Red(99), action_), "the tensor 'gain' is missing");
  EXPECT_THROW(Step(policy, PictureView{}), Error);
  EXPECT_EQ(action_, before);
  EXPECT_THAT(Step(policy, Red(40)), ElementsAre(20, 30, 40, 10, 10));
}

#ifdef ASSAY_COUNTS_ALLOCATIONS
TEST_F(Mirror, NoStepAllocatesNotEvenTheFirst) {
  for (const std::string filter : {"opencv_linear", "pillow_bicubic"}) {
    const int64_t at_start = allocations;
    Policy policy = Load("filter = '" + filter + "'", "high = 15");
    const std::vector<Picture> frames = {Red(10, 4608, 3456), Red(20, 31, 900), Red(30)};
    const Floats executed(5, 1);
    const int64_t before = allocations;
    for (const Picture& frame : frames) Step(policy, frame, 1, executed);
    policy.Reset(executed);
    EXPECT_EQ(allocations, before) << filter;
    EXPECT_GT(before, at_start);
    EXPECT_THAT(action_, Pointwise(FloatNear(1e-4F), Floats{10, 15, 15, 1, 1}));
  }
}

// Its chunk has four rows, of its two past observations, its state and its noise.
Policy LoadChunkedPolicy(const std::string& keys) {
  GraphBuilder builder;
  const ValueId observations = builder.Input({1, 2, 4});
  const ValueId state = builder.Input({1, 1, 4});
  const ValueId noise = builder.Input({1, 1, 4});
  const ValueId next = builder.Add("Tanh", {builder.Add("Add", {state, noise})});
  Graph graph =
      builder.Finish({builder.Add("Concat", {observations, next, state}, {{"axis", int64_t{1}}}), next});
  for (const auto& [id, name] : {std::pair(observations, "obs"),
                                 {state, "h"},
                                 {noise, "z"},
                                 {next, "next"},
                                 {graph.outputs[0], "action"}})
    graph.values[id].name = name;
  const TemporaryFolder folder;
  WriteFileAtomically(folder / "model.onnx", WriteOnnx(graph));
  WriteFileAtomically(
      folder / "recipe.toml",
      "task = 'policy'\ninputs.z.feed = 'noise'\ninputs.obs = {feed = 'tensor', steps = 2}\n" + keys);
  Build(folder / "model.onnx", folder / "policy.assay", {.recipe = folder / "recipe.toml", .backend = "cpu"});
  return Policy(folder / "policy.assay");
}

TEST(Policy, NoStepAllocatesWithAStateOrWithChunks) {
  const std::string state = "inputs.h = {feed = 'state', from = 'next'}\n";
  for (const std::string& keys :
       {state + "output.execute = 3", state + "output.ensemble = 0.01",
        std::string("inputs.h.feed = 'noise'\noutputs.action = {execute = 2, background = true}")}) {
    Policy policy = LoadChunkedPolicy(keys);
    const Floats seen(4, 1);
    const NamedValues values = {"obs", seen};
    Floats action(4);
    const int64_t before = allocations;
    for (int step = 0; step < 20; ++step) policy.Step({.tensors = {&values, 1}}, action);
    policy.Reset();
    policy.Step({.tensors = {&values, 1}}, action);
    EXPECT_EQ(allocations, before) << keys;
    EXPECT_EQ(action, seen);
  }
}
#endif

}  // namespace
}  // namespace assay
