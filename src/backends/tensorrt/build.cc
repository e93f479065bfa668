#include "backends/tensorrt/plan.h"

#include <NvOnnxParser.h>

#include <algorithm>
#include <memory>

#include "backends/tensorrt/device.h"
#include "backends/tensorrt/portable.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/user_cache.h"

namespace assay::tensorrt {
namespace {

// From version 11 on, every network is strongly typed.
#if NV_TENSORRT_MAJOR == 10
constexpr uint32_t kNetworkFlags =
    1U << static_cast<uint32_t>(nvinfer1::NetworkDefinitionCreationFlag::kSTRONGLY_TYPED);
#else
constexpr uint32_t kNetworkFlags = 0;
#endif

template <typename T>
std::unique_ptr<T> Own(T* made, std::string_view what) {
  if (made == nullptr) Fail(ErrorKind::kUnavailable, Format("TensorRT cannot make {}", what));
  return std::unique_ptr<T>(made);
}

std::string_view TextOf(const char* text) { return text == nullptr ? "" : text; }

std::string_view BytesOf(const nvinfer1::IHostMemory& memory) {
  return {static_cast<const char*>(memory.data()), memory.size()};
}

class Builder {
 public:
  Builder()
      : builder_(Own(nvinfer1::createInferBuilder(Logger()), "a builder")),
        network_(Own(builder_->createNetworkV2(kNetworkFlags), "a network")),
        parser_(Own(nvonnxparser::createParser(*network_, Logger()), "an ONNX parser")),
        config_(Own(builder_->createBuilderConfig(), "a builder's settings")) {}

  // Returns the errors.
  std::vector<std::string> Parse(const std::string& onnx) {
    TakeLog();
    if (parser_->parse(onnx.data(), onnx.size())) return {};
    const std::string log = TakeLog();
    std::vector<std::string> errors;
    for (int i = 0; i < parser_->getNbErrors(); ++i) {
      const nvonnxparser::IParserError& error = *parser_->getError(i);
      errors.push_back(error.node() < 0 ? std::string(TextOf(error.desc()))
                                        : Format("{} '{}': {}", TextOf(error.nodeOperator()),
                                                 TextOf(error.nodeName()), TextOf(error.desc())));
    }
    if (errors.empty()) errors.push_back(log.empty() ? "the ONNX parser failed, and gave no reason" : log);
    return errors;
  }

  void AddProfile(const std::vector<InputRange>& ranges) {
    using Select = nvinfer1::OptProfileSelector;
    nvinfer1::IOptimizationProfile* profile = nullptr;  // The builder owns it.
    for (int i = 0; i < network_->getNbInputs(); ++i) {
      const nvinfer1::ITensor& input = *network_->getInput(i);
      const char* name = input.getName();
      const auto range = std::ranges::find(ranges, TextOf(name), &InputRange::name);
      if (range == ranges.end()) ThrowUnsupported("TensorRT renamed an input to '{}'", TextOf(name));
      if (input.isShapeTensor()) ThrowUnsupported("the values of input '{}' decide a shape", range->name);
      if (range->least == range->greatest) continue;
      if (profile == nullptr) profile = builder_->createOptimizationProfile();
      if (profile == nullptr || !profile->setDimensions(name, Select::kMIN, ToDims(range->least)) ||
          !profile->setDimensions(name, Select::kOPT, ToDims(range->common)) ||
          !profile->setDimensions(name, Select::kMAX, ToDims(range->greatest))) {
        Fail(ErrorKind::kUnsupported, Format("input '{}' cannot range from {} to {}", range->name,
                                             ToString(range->least), ToString(range->greatest)));
      }
    }
    if (profile != nullptr && config_->addOptimizationProfile(profile) < 0)
      Fail(ErrorKind::kUnsupported, "the batch profile was refused");
  }

  std::string Build(int64_t workspace, const std::string& timings_name) {
    // TF32 rounds operands to 10 bits, which is not the FP32 that the model asks for.
    config_->clearFlag(nvinfer1::BuilderFlag::kTF32);
    if (workspace > 0)
      config_->setMemoryPoolLimit(nvinfer1::MemoryPoolType::kWORKSPACE, static_cast<size_t>(workspace));
    if (!UseTimings(ReadUserCache(timings_name)) && !UseTimings(""))
      Fail(ErrorKind::kUnavailable, "TensorRT cannot make a timing cache");

    TakeLog();
    const std::unique_ptr<nvinfer1::IHostMemory> plan(builder_->buildSerializedNetwork(*network_, *config_));
    if (!plan) Fail(ErrorKind::kUnsupported, "no plan could be built");
    if (const nvinfer1::ITimingCache* timings = config_->getTimingCache()) {
      const std::unique_ptr<nvinfer1::IHostMemory> bytes(timings->serialize());
      if (bytes) WriteUserCache(timings_name, BytesOf(*bytes));
    }
    return std::string(BytesOf(*plan));
  }

 private:
  bool UseTimings(const std::string& bytes) {
    timings_.reset(config_->createTimingCache(bytes.empty() ? nullptr : bytes.data(), bytes.size()));
    return timings_ && config_->setTimingCache(*timings_, /*ignoreMismatch=*/false);
  }

  // Each must outlive those below it. The parser holds the weights, so it lasts until the build is done.
  std::unique_ptr<nvinfer1::ITimingCache> timings_;
  std::unique_ptr<nvinfer1::IBuilder> builder_;
  std::unique_ptr<nvinfer1::INetworkDefinition> network_;
  std::unique_ptr<nvonnxparser::IParser> parser_;
  std::unique_ptr<nvinfer1::IBuilderConfig> config_;
};

}  // namespace

std::vector<std::string> ParserErrors(const Graph& graph, const CompileOptions& options) {
  return Builder().Parse(OnnxForPlan(graph, options));
}

std::string BuildPlan(const Graph& graph, const CompileOptions& options, const std::string& target) {
  Builder builder;
  const std::vector<std::string> errors = builder.Parse(OnnxForPlan(graph, options));
  if (!errors.empty()) ThrowUnsupported("{}", Join(errors, "; "));
  builder.AddProfile(RangesOf(graph, options));
  return builder.Build(options.workspace, "tensorrt-timings-" + HashOf(target));
}

}  // namespace assay::tensorrt
