// The GPU and TensorRT's libraries: finding them, and turning their failures into errors.
#pragma once

#include <NvInfer.h>
#include <cuda_runtime_api.h>

#include <string>
#include <string_view>

#include "assay/error.h"
#include "assay/tensor.h"

namespace assay::tensorrt {

// Registers TensorRT's plug-ins, and returns all that a plan depends on, such as "10.16.0.72 on Tesla T4
// (sm_75)". Throws kUnavailable, saying which, if the driver, the GPU or the right TensorRT is missing.
std::string OpenDevice();

// Keeps TensorRT's errors for TakeLog and Fail, and prints nothing.
nvinfer1::ILogger& Logger();
// The errors since the last call.
std::string TakeLog();
// After a TensorRT call has failed. See ThrowFromLog.
[[noreturn]] void Fail(ErrorKind kind, std::string_view what);

// `doing` is such as "copying an input".
void CheckCuda(cudaError_t status, std::string_view doing);

nvinfer1::Dims ToDims(const Shape& shape);
// Throws if `dims` is TensorRT's mark of a failed query.
Shape ToShape(const nvinfer1::Dims& dims);

}  // namespace assay::tensorrt
