#include "backends/tensorrt/plan.h"

#include <algorithm>

#include "base/error.h"

namespace assay::tensorrt {
namespace {

DataType TypeOf(const nvinfer1::ICudaEngine& engine, const std::string& name) {
  switch (engine.getTensorDataType(name.c_str())) {
    case nvinfer1::DataType::kFLOAT:
      return DataType::kFloat32;
    case nvinfer1::DataType::kHALF:
      return DataType::kFloat16;
    case nvinfer1::DataType::kINT8:
      return DataType::kInt8;
    case nvinfer1::DataType::kUINT8:
      return DataType::kUint8;
    case nvinfer1::DataType::kINT32:
      return DataType::kInt32;
    case nvinfer1::DataType::kINT64:
      return DataType::kInt64;
    case nvinfer1::DataType::kBOOL:
      return DataType::kBool;
    default:
      ThrowUnsupported("the plan's tensor '{}' has a type that Assay lacks, such as bfloat16 or FP8", name);
  }
}

void RequireDenseOnDevice(const nvinfer1::ICudaEngine& engine, const std::string& name) {
  if (engine.getTensorLocation(name.c_str()) != nvinfer1::TensorLocation::kDEVICE)
    ThrowUnsupported("the plan's tensor '{}' is a shape, not data", name);
  if (engine.getTensorFormat(name.c_str(), 0) != nvinfer1::TensorFormat::kLINEAR)
    ThrowUnsupported("the plan's tensor '{}' is packed: build the plan with linear inputs and outputs", name);
}

}  // namespace

LoadedPlan::LoadedPlan(std::string_view bytes) {
  TakeLog();
  runtime_.reset(nvinfer1::createInferRuntime(Logger()));
  if (!runtime_) Fail(ErrorKind::kUnavailable, "TensorRT cannot make a runtime");
  engine_.reset(runtime_->deserializeCudaEngine(bytes.data(), bytes.size()));
  if (!engine_) {
    Fail(ErrorKind::kInvalid,
         "the plan is damaged, is a version-compatible one with host code, or was built for another TensorRT "
         "or GPU: build from the ONNX file that it was made from");
  }
  for (int i = 0; i < engine_->getNbIOTensors(); ++i) {
    const std::string name = engine_->getIOTensorName(i);
    RequireDenseOnDevice(*engine_, name);
    const Shape declared = ToShape(engine_->getTensorShape(name.c_str()));
    if (engine_->getTensorIOMode(name.c_str()) == nvinfer1::TensorIOMode::kOUTPUT) {
      outputs_.push_back({name, TypeOf(*engine_, name), declared});
      continue;
    }
    using Select = nvinfer1::OptProfileSelector;
    const auto at = [&](Select select) {
      const bool is_fixed = std::ranges::count(declared, kOpen) == 0;
      return is_fixed ? declared : ToShape(engine_->getProfileShape(name.c_str(), 0, select));
    };
    inputs_.push_back({name, TypeOf(*engine_, name), at(Select::kMIN), at(Select::kOPT), at(Select::kMAX)});
  }
}

std::vector<TensorInfo> LoadedPlan::OutputsFor(const std::vector<Shape>& input_shapes) const {
  // It never runs, so it needs no memory for activations.
  const auto context = NewContext(nvinfer1::ExecutionContextAllocationStrategy::kUSER_MANAGED);
  for (size_t i = 0; i < inputs_.size(); ++i) SetInputShape(*context, inputs_[i].name, input_shapes.at(i));
  std::vector<TensorInfo> outputs = outputs_;
  for (TensorInfo& output : outputs) output.shape = ToShape(context->getTensorShape(output.name.c_str()));
  return outputs;
}

std::unique_ptr<nvinfer1::IExecutionContext> LoadedPlan::NewContext(
    nvinfer1::ExecutionContextAllocationStrategy memory) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<nvinfer1::IExecutionContext> context(engine_->createExecutionContext(memory));
  if (!context) Fail(ErrorKind::kUnavailable, "TensorRT cannot make an execution context");
  return context;
}

void SetInputShape(nvinfer1::IExecutionContext& context, const std::string& name, const Shape& shape) {
  if (!context.setInputShape(name.c_str(), ToDims(shape)))
    Fail(ErrorKind::kInvalid, Format("the plan does not take {} for input '{}'", ToString(shape), name));
}

}  // namespace assay::tensorrt
