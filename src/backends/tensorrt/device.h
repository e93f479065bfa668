// TensorRT's libraries: opening them, and turning their failures into errors.
#pragma once

#include <NvInfer.h>

#include <string>
#include <string_view>

#include "assay/error.h"
#include "assay/tensor.h"
#include "backends/cuda/device.h"

namespace assay::tensorrt {

// Registers TensorRT's plug-ins, and returns all that a plan depends on, such as "10.16.0.72 on Tesla T4,
// sm_75, 40 SMs, 15 GB, x86_64". Throws kUnavailable if this is not the TensorRT that the module was compiled
// for.
std::string OpenTensorRt(const cuda::Device& gpu);

// Keeps TensorRT's errors for TakeLog and Fail, and prints nothing.
nvinfer1::ILogger& Logger();
// Returns the errors logged since the last call.
std::string TakeLog();
// Throws for a TensorRT call that has failed. See ThrowFromLog.
[[noreturn]] void Fail(ErrorKind kind, std::string_view what);

nvinfer1::Dims ToDims(const Shape& shape);
// Throws if `dims` is TensorRT's mark of a failed query.
Shape ToShape(const nvinfer1::Dims& dims);

}  // namespace assay::tensorrt
