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

// Returns the profile's range for each of the graph's inputs, in order.
std::vector<InputRange> RangesOf(const Graph& graph, const CompileOptions& options);

// Returns the ONNX for TensorRT's parser: with FP16 casts, and dynamic only where the profile varies.
std::string OnnxForPlan(Graph graph, const CompileOptions& options);

// Returns a plan's outputs for these input shapes. A data-dependent dimension is kOpen.
using OutputsAt = std::function<std::vector<TensorInfo>(const std::vector<Shape>&)>;

// Returns an ImportedProgram without its `program`. Only the batch stays dynamic: a picture's height and
// width become `size`, and other dimensions the profile's optimum. Throws if the profile excludes `size`.
ImportedProgram DescribePlan(std::span<const InputRange> inputs, const OutputsAt& outputs_at,
                             const std::optional<Size>& size);

// TensorRT's calls return only null or false, and log the reason. Throws an error of `kind` with that log, or
// kUnavailable if the log reports too little memory.
[[noreturn]] void ThrowFromLog(ErrorKind kind, std::string_view what, const std::string& log);

}  // namespace assay::tensorrt
