// One ONNX Runtime session, behind our own types and errors.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/onnx.h"

struct OrtSessionOptions;

namespace assay {

class OrtLibrary;

struct RuntimeOptions {
  // Graph optimisations. With them off, ONNX Runtime's answer is the gate's reference.
  bool optimize = false;
  int threads = 1;
  const OrtLibrary* library = nullptr;  // Null: our own CPU build.
  std::function<void(OrtSessionOptions*)> add_providers;
};

class Runtime {
 public:
  // Throws kUnsupported, in ONNX Runtime's words, if it cannot run the model.
  Runtime(const ModelFiles& files, const RuntimeOptions& options);
  Runtime(const Graph& graph, const RuntimeOptions& options);

  // Takes and returns tensors in the model's order. Safe to call from several threads.
  std::vector<Tensor> Run(std::span<const Tensor> inputs) const;
  NamedTensors Run(const NamedTensors& inputs) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

std::string RuntimeVersion();

// An Evaluator, for FixShapes. Returns nothing for a graph that ONNX Runtime cannot run.
std::vector<Tensor> EvaluateConstants(const Graph& graph);

}  // namespace assay
