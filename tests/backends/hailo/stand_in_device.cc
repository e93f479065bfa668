// A stand-in for a Hailo chip, which runs what stand_in_compiler.py writes. It computes in float, and rounds
// only its streams. Like a real one, it lists its inputs as 1, 5, 4, 3, 2.
//
// ASSAY_STAND_IN_CHIP is its architecture, or "none". ASSAY_STAND_IN_FAULT is "hang", "deaf N" or "swap N M",
// where N and M count the inputs from 0. ASSAY_STAND_IN_HAILORT is the library's version, which otherwise
// suits the chip.
#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "backends/hailo/device.h"
#include "backends/onnxruntime/runtime.h"
#include "base/error.h"
#include "base/layout.h"
#include "graph/onnx.h"

namespace assay::hailo {
namespace {

std::string Setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

struct Port {
  Stream stream;
  Tensor frame;
  float zero = 0;
  std::vector<float> scales;  // One, or one for each feature. The stream then reports 0.
  Layout layout;              // Of the model's tensor, within the frame.

  explicit Port(const nlohmann::json& json)
      : stream{json.at("name"), json.at("original_names"), json.at("shape")},
        frame(DataType::kFloat32, json.at("shape")),
        zero(json.at("zero")),
        scales(json.at("scales").get<std::vector<float>>()) {
    stream.scale = scales.size() == 1 ? scales[0] : 0;
    const Shape shape = json.at("tensor_shape");
    const auto rank = static_cast<int>(shape.size());
    layout = Layout::Dense(shape, json.at("is_planar") ? ChannelsLast(rank) : RowMajor(rank));
    stream.frame = frame.values<float>();
  }

  void Round() const {
    for (size_t i = 0; float& value : stream.frame) {
      const float scale = scales[i++ % scales.size()];
      value = (std::clamp(std::round((value / scale) + zero), 0.0F, 255.0F) - zero) * scale;
    }
  }
};

class StandInNetwork final : public Network {
 public:
  StandInNetwork(const nlohmann::json& streams, const std::string& model)
      : runtime_(ParseModel({model}).graph, {}) {
    for (const nlohmann::json& one : streams.at("inputs")) inputs.push_back(in_.emplace_back(one).stream);
    for (const nlohmann::json& one : streams.at("outputs")) outputs.push_back(out_.emplace_back(one).stream);
    std::reverse(inputs.begin() + 1, inputs.end());
    std::ranges::reverse(outputs);
  }

  bool Run(std::chrono::milliseconds /*limit*/) override {
    std::vector<Tensor> given;
    for (const Port& port : in_) {
      port.Round();
      given.push_back(Materialize(port.frame, port.layout));
    }
    std::istringstream words(Setting("ASSAY_STAND_IN_FAULT", ""));
    std::string fault;
    size_t one = 0;
    size_t other = 0;
    words >> fault >> one >> other;
    if (fault == "hang") return false;
    if (fault == "swap") std::swap(given.at(one), given.at(other));
    if (fault == "deaf") given.at(one) = Tensor(DataType::kFloat32, given.at(one).shape());
    const std::vector<Tensor> results = runtime_.Run(given);
    for (size_t i = 0; i < out_.size(); ++i) {
      CopyElements(results[i], Layout::Dense(results[i].shape()), out_[i].frame, out_[i].layout);
      out_[i].Round();
    }
    return true;
  }

 private:
  Runtime runtime_;
  std::vector<Port> in_;
  std::vector<Port> out_;
};

}  // namespace

std::array<int, 2> LibraryVersion() {
  const bool is_hailo8 = Setting("ASSAY_STAND_IN_CHIP", "").starts_with("hailo8");
  std::istringstream text(Setting("ASSAY_STAND_IN_HAILORT", is_hailo8 ? "4.23" : "5.2"));
  std::array<int, 2> version{};
  char point = 0;
  text >> version[0] >> point >> version[1];
  return version;
}

Streams StreamsOf(std::string_view hef) {
  const std::unique_ptr<Network> network = OpenNetwork(hef);
  Streams streams = {network->inputs, network->outputs};
  for (Stream& stream : streams.inputs) stream.frame = {};
  for (Stream& stream : streams.outputs) stream.frame = {};
  return streams;
}

std::string ChipArchitecture() {
  const std::string chip = Setting("ASSAY_STAND_IN_CHIP", "hailo10h");
  if (chip == "none") ThrowUnavailable("the stand-in has no chip");
  return chip;
}

std::unique_ptr<Network> OpenNetwork(std::string_view hef) {
  const size_t start = hef.find("{\"inputs\"");
  const size_t end = hef.find('\n', start);
  return std::make_unique<StandInNetwork>(nlohmann::json::parse(hef.substr(start, end - start)),
                                          std::string(hef.substr(end + 1)));
}

}  // namespace assay::hailo
