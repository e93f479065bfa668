// Faults of a back end, for the gate to find. ASSAY_MOCK_FAULT chooses one:
//
//   reversed     binds the inputs in reverse order
//   layer:NODE   makes that node's result half as large again
//   deaf:INPUT   reads zeros for that input
//   leftover     adds what a larger batch left behind to the next, smaller one
//   scores       adds 0.01 to the results between 0 and 1, and leaves larger ones alone
//   stuck        repeats its first answer, and so is faster than any honest back end
//   no memory    the device fails as the model is compiled
//   no launch    the device fails at the first run
//   no batch     is stuck, and the device fails at any batch above 1
#pragma once

#include <algorithm>
#include <cstdlib>

#include "backends/backend.h"

namespace assay {

inline std::string ChosenFault() {
  const char* fault = std::getenv("ASSAY_MOCK_FAULT");
  return fault == nullptr ? "" : fault;
}

inline Node Multiplication(Graph& graph, ValueId from, float factor, ValueId to) {
  Tensor constant(DataType::kFloat32, {});
  constant.values<float>()[0] = factor;
  return {"fault", "Mul", {from, graph.AddConstant("fault's factor", constant)}, {to}};
}

inline ValueId AddValueLike(Graph& graph, ValueId original) {
  Value value = graph.values[original];
  value.name += " (faulty)";
  return graph.AddValue(value);
}

inline Graph WithGraphFault(Graph graph) {
  const std::string fault = ChosenFault();
  if (fault == "no memory") throw Error(ErrorKind::kUnavailable, "the device has too little memory");
  const auto layer =
      std::ranges::find_if(graph.nodes, [&](const Node& node) { return fault == "layer:" + node.name; });
  if (layer != graph.nodes.end()) {
    const ValueId result = layer->outputs[0];
    layer->outputs[0] = AddValueLike(graph, result);
    graph.nodes.insert(layer + 1, Multiplication(graph, layer->outputs[0], 1.5F, result));
  }
  for (const ValueId input : graph.inputs) {
    if (fault != "deaf:" + graph.values[input].name) continue;
    const ValueId zeros = AddValueLike(graph, input);
    for (Node& node : graph.nodes) std::ranges::replace(node.inputs, input, zeros);
    graph.nodes.insert(graph.nodes.begin(), Multiplication(graph, input, 0, zeros));
  }
  return graph;
}

class FaultySession final : public Session {
 public:
  explicit FaultySession(std::unique_ptr<Session> host) : host_(std::move(host)) {}

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* profile) override {
    if (fault_ == "no launch" || (fault_ == "no batch" && inputs[0].tensor.shape()[0] > 1))
      throw Error(ErrorKind::kUnavailable, "the device has faulted");
    if ((fault_ == "stuck" || fault_ == "no batch") && !last_.empty()) return last_;
    std::vector<DeviceTensor> bound(inputs.begin(), inputs.end());
    if (fault_ == "reversed") std::ranges::reverse(bound);
    std::vector<DeviceTensor> outputs = host_->Run(bound, profile);
    for (DeviceTensor& output : outputs) output.tensor = output.tensor.Clone();
    Spoil(outputs[0].tensor.values<float>());
    last_ = outputs;
    return outputs;
  }

 private:
  void Spoil(std::span<float> values) {
    if (fault_ == "scores") {
      for (float& value : values) value += value > 0 && value < 1 ? 0.01F : 0;
    }
    if (fault_ == "leftover" && !last_.empty() && last_[0].tensor.size() > std::ssize(values))
      values[0] += last_[0].tensor.values<float>().back();
  }

  std::string fault_ = ChosenFault();
  std::unique_ptr<Session> host_;
  std::vector<DeviceTensor> last_;
};

inline std::unique_ptr<Session> WithRunFault(std::unique_ptr<Session> host) {
  if (ChosenFault().empty()) return host;
  return std::make_unique<FaultySession>(std::move(host));
}

}  // namespace assay
