// Where ONNX Runtime is wrong: finding those nodes, and running a graph without its answers for them.
//
// A node is overruled when its plain form (specification.h) gives another answer than ONNX Runtime.
#pragma once

#include <map>
#include <optional>

#include "backends/onnxruntime/runtime.h"
#include "verify/bound_model.h"

namespace assay {

// Each such node as messages describe it, by the name of its output.
using Overruled = std::map<std::string, std::string>;

// Tries each pool or convolution whose padding or rounding is unusual, alone and on made-up values. This does
// not wait for an engine to disagree, since ONNX Runtime as a back end never would.
Overruled AuditWindows(const Graph& fixed);

// Tries each node that has a plain form on the values that it gets from these inputs. That also finds a long
// sum that ONNX Runtime rounds badly.
Overruled AuditNodes(const BoundModel& model, const NamedTensors& inputs, const Overruled& known,
                     int threads);

// Runs a graph on unoptimised ONNX Runtime, except for the overruled nodes.
class CorrectedRuntime {
 public:
  CorrectedRuntime(Graph graph, Overruled overruled, int threads)
      : graph_(std::move(graph)), overruled_(std::move(overruled)), threads_(threads) {}

  // Takes and returns tensors in the graph's order.
  std::vector<Tensor> Run(std::span<const Tensor> inputs);
  NamedTensors Run(const NamedTensors& inputs);

 private:
  // The nodes between two overruled ones.
  struct Piece {
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;
    std::optional<Runtime> runtime;  // None if it has no outputs.
  };

  bool IsOverruled(const Node& node) const;
  Piece MakePiece(size_t first, size_t end, const std::map<ValueId, Tensor>& known) const;

  Graph graph_;
  Overruled overruled_;
  int threads_;
  std::map<size_t, Piece> pieces_;  // By their first node. The first run shows the types of their inputs.
};

}  // namespace assay
