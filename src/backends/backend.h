// What every back end implements, whether it is built in or a module.
//
// A Backend compiles a whole graph into a Program, which is immutable and shared between threads. A
// Session is one thread's use of it, and owns whatever a run writes to.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "assay/engine.h"
#include "graph/graph.h"
#include "passes/passes.h"

namespace assay {

class Backend;

// Unless `device` is null, the tensor's pointer is that back end's, and means nothing to the host.
struct DeviceTensor {
  Tensor tensor;
  const Backend* device = nullptr;
};

class Session {
 public:
  virtual ~Session() = default;

  // Inputs and outputs are in the graph's order, of its types, and on the back end's device. The caller
  // owns the outputs. A back end that can time its steps appends them to `profile`, if that is given.
  virtual std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                        std::vector<StepTime>* profile) = 0;

  // For control loops: a run that allocates nothing once it has been made before. The tensors are float and
  // on the host, whatever the graph's types. Returns false, having done nothing, if the back end has no such
  // run.
  virtual bool RunInPlace(std::span<const Tensor> /*inputs*/, std::span<const Tensor> /*outputs*/) {
    return false;
  }
};

class Program {
 public:
  virtual ~Program() = default;

  // The session must not outlive the program.
  virtual std::unique_ptr<Session> NewSession() const = 0;
};

struct CompileOptions {
  std::vector<Shape> input_shapes;  // At the batch that will be most common.
  int threads = 1;
  Evaluator evaluator;  // For FixShapes.
};

// The graphs that it is given are as the model has them, with only the batch left open in their inputs.
class Backend {
 public:
  virtual ~Backend() = default;

  // What it runs on, such as "AVX2". A verdict holds for that target alone.
  virtual std::string Target() const = 0;

  // Each node that it cannot run, with the reason. Empty if it can compile the graph.
  virtual std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const = 0;
  virtual std::unique_ptr<Program> Compile(const Graph& graph, const CompileOptions& options) const = 0;

  // A back end with memory of its own overrides both.
  virtual DeviceTensor Upload(const Tensor& tensor) const { return {tensor}; }
  virtual Tensor Download(const DeviceTensor& tensor) const { return tensor.tensor; }
};

// A module, libassay_NAME.so, exports both of these with C linkage. The interface above is C++ and
// changes freely, so a module is used only if it was built for this very version. AssayBackend throws,
// saying why, if the device or its driver is missing.
using ModuleVersionFunction = const char*();     // AssayModuleVersion
using ModuleBackendFunction = const Backend*();  // AssayBackend

}  // namespace assay
