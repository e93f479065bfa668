// The decisions of the tensorrt back end that need neither TensorRT nor a GPU, and so are tested anywhere.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace assay::tensorrt {

// One input of an optimisation profile.
struct InputRange {
  std::string name;
  DataType type = DataType::kUnknown;
  Shape least;
  Shape common;
  Shape greatest;
};

// In the order of the graph's inputs.
std::vector<InputRange> RangesOf(const Graph& graph, const CompileOptions& options);

// What the parser is given: precision is spelled out in casts, and only the dimensions that vary are open.
std::string OnnxForPlan(Graph graph, const CompileOptions& options);

// A plan's outputs when its inputs have these shapes. A dimension that depends on data is kOpen.
using OutputsAt = std::function<std::vector<TensorInfo>(const std::vector<Shape>&)>;

// All of an ImportedProgram but the program. Only the batch stays open: a picture's height and width become
// `size`, and any other dimension takes its common value. Throws if the profile does not allow `size`.
ImportedProgram DescribePlan(std::span<const InputRange> inputs, const OutputsAt& outputs_at,
                             const std::optional<Size>& size);

// TensorRT's calls return only null or false, and leave the reason in the log. The error is of that kind,
// unless the log blames memory.
[[noreturn]] void ThrowFromLog(ErrorKind kind, std::string_view what, const std::string& log);

}  // namespace assay::tensorrt
