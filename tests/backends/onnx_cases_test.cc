// ONNX's own single-operator cases.
#include <set>

#include "backends/run_on_cpu.h"
#include "base/files.h"
#include "support/tensors.h"
#include "support/testing.h"

namespace assay {
namespace {

struct Case {
  Graph graph;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

std::vector<Tensor> ReadTensors(const std::filesystem::path& folder, const std::string& role, size_t count) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < count; ++i) {
    tensors.push_back(
        ParseTensor(ReadFile(folder / "test_data_set_0" / (role + "_" + std::to_string(i) + ".pb"))));
  }
  return tensors;
}

// The inputs after the first become constants, if `all_constant` or if a real model would have them so.
Case ReadCase(const std::filesystem::path& folder, bool all_constant) {
  static const std::set<std::string> kAllData = {"Add",    "Sub",    "Mul",  "Div",
                                                 "Concat", "MatMul", "Gemm", "PRelu"};
  Case result = {.graph = ParseModel(ReadModelFiles(folder / "model.onnx")).graph};
  Graph& graph = result.graph;
  result.outputs = ReadTensors(folder, "output", graph.outputs.size());
  result.inputs = ReadTensors(folder, "input", graph.inputs.size());
  if (all_constant || !kAllData.contains(graph.nodes.back().op)) {
    for (size_t i = 1; i < graph.inputs.size(); ++i)
      graph.values[graph.inputs[i]].constant = result.inputs[i];
    graph.inputs.resize(1);
    result.inputs.resize(1);
  }
  // The cases also ask for the statistics, which only training reads.
  if (graph.nodes.back().op == "LayerNormalization") graph.outputs.resize(1);
  return result;
}

// False if it was declined.
bool CheckCase(const Case& test) {
  if (!CpuBackend().Unsupported(test.graph, OptionsFor(test.inputs)).empty()) return false;
  const std::vector<Tensor> outputs = RunOnCpu(test.graph, test.inputs);
  EXPECT_EQ(outputs.size(), test.graph.outputs.size());
  // One case lists its answers to four decimals.
  for (size_t i = 0; i < outputs.size(); ++i) EXPECT_TRUE(IsClose(outputs[i], test.outputs[i], 1e-4));
  return true;
}

int CountPassing(bool all_constant) {
  int passed = 0;
  std::set<std::string> declined;
  for (const auto& entry : std::filesystem::directory_iterator(SharedData() / "onnx_node")) {
    if (!entry.is_directory()) continue;
    SCOPED_TRACE(entry.path().filename());
    EXPECT_NO_THROW(CheckCase(ReadCase(entry, all_constant))
                        ? void(++passed)
                        : void(declined.insert(entry.path().filename())));
  }
  testing::Test::RecordProperty("passed", passed);
  testing::Test::RecordProperty("declined",
                                testing::PrintToString(std::vector(declined.begin(), declined.end())));
  return passed;
}

TEST(OnnxCases, PassOrAreDeclined) {
  REQUIRE_SHARED_DATA();
  EXPECT_GE(CountPassing(false), 269);
}

TEST(OnnxCases, PassOrAreDeclinedWithOneInputAndTheRestAsWeights) {
  REQUIRE_SHARED_DATA();
  EXPECT_GE(CountPassing(true), 269);
}

}  // namespace
}  // namespace assay
