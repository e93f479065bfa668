// Between our types and ONNX's protobuf messages. For this folder alone: the headers are slow to compile.
#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <utility>

#include "graph/graph.h"

namespace assay {

// The tensor's data must be inline.
Tensor FromProto(const onnx::TensorProto& proto);
Attribute FromProto(const onnx::AttributeProto& proto);
// Sets the value's type and shape, as far as `proto` knows them.
void ReadType(const onnx::TypeProto& proto, Value& value);

void ToProto(const Tensor& tensor, onnx::TensorProto& proto);
void ToProto(const Value& value, onnx::TypeProto& proto);
void ToProto(const Graph& graph, const Node& node, onnx::NodeProto& proto);

// Returns the domain and the operator's name, from a Node::op.
std::pair<std::string, std::string> SplitOp(const std::string& op);

}  // namespace assay
