#include <onnx/version_converter/convert.h>

#include "base/error.h"
#include "graph/onnx.h"

namespace assay {

Graph WithOpset(const Graph& graph, int opset) {
  onnx::ModelProto proto;
  Expect(proto.ParseFromString(WriteOnnx(graph)), "our own ONNX to parse");
  try {
    proto = onnx::version_conversion::ConvertVersion(proto, opset);
  } catch (const std::exception& error) {
    ThrowUnsupported("the model cannot be taken from opset {} to {}: {}; export it with that opset",
                     graph.opset(), opset, std::string_view(error.what()));
  }
  return ParseModel({proto.SerializeAsString()}).graph;
}

}  // namespace assay
