// What every back end implements, whether it is built in or a module.
//
// A Backend compiles a whole graph into a Program, which is immutable and shared between threads. A
// Session is one thread's use of it, and owns whatever a run writes to.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/build.h"
#include "assay/engine.h"
#include "assay/error.h"
#include "backends/precompiled.h"
#include "base/picture_work.h"
#include "graph/graph.h"
#include "passes/passes.h"

namespace assay {

class Backend;
class ThreadPool;

// Unless `device` is null, the tensor's pointer is that back end's, and means nothing to the host.
struct DeviceTensor {
  Tensor tensor;
  const Backend* device = nullptr;
};

inline std::vector<DeviceTensor> OnHost(const std::vector<Tensor>& tensors) {
  std::vector<DeviceTensor> wrapped;
  for (const Tensor& tensor : tensors) wrapped.push_back({tensor});
  return wrapped;
}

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

  // For a graph whose one input is a batch of pictures: prepares them on the device, and runs. Returns what
  // each picture's reduction gives or, if they have none, the outputs on the host. Empty if it leaves that to
  // the host.
  virtual std::optional<std::vector<Tensor>> RunPictures(std::span<const PictureWork> /*pictures*/) {
    return std::nullopt;
  }
};

class Program {
 public:
  virtual ~Program() = default;

  // The session must not outlive the program.
  virtual std::unique_ptr<Session> NewSession() const = 0;

  // Whether runs that each keep to one thread, side by side, get more done than runs that take turns.
  virtual bool RunsSideBySide() const { return false; }

  // What would make compiling again faster, such as timed choices. It comes back as CompileOptions::cache.
  virtual std::string Cache() const { return {}; }
  // The vendor's own form of the program, for other tools. Empty if there is none.
  virtual std::string Export() const { return {}; }
  // What is wrong with the scales of a precompiled program's streams.
  virtual std::vector<StreamFault> Audit() const { return {}; }
};

struct CompileOptions {
  std::vector<Shape> input_shapes;  // At the batch that will be most common.
  int threads = 1;
  Evaluator evaluator;  // For FixShapes.
  // At the profile's least and greatest batch. Empty: the same as `input_shapes`.
  std::vector<Shape> least_shapes;
  std::vector<Shape> greatest_shapes;
  int64_t workspace = 0;  // The most scratch bytes to plan with. 0: the back end's own choice.
  // From a program for the same graph, options and Target, or empty. One that does not fit is ignored.
  std::string cache;
  bool tunes = false;                // It may take some seconds to time its choices, for Program::Cache.
  std::shared_ptr<ThreadPool> pool;  // Of `threads`, for programs that run in turn. Null: one of its own.
  std::shared_ptr<const Precompiled> precompiled;  // The engine's, if it has one.

  // Returns the graph after FixShapes at `input_shapes`.
  Graph Fixed(Graph graph) const {
    FixShapes(graph, input_shapes, evaluator);
    return graph;
  }
  const std::vector<Shape>& Least() const { return least_shapes.empty() ? input_shapes : least_shapes; }
  const std::vector<Shape>& Greatest() const {
    return greatest_shapes.empty() ? input_shapes : greatest_shapes;
  }
};

// A program from a vendor's own file. A first dimension is kOpen where the batch may vary.
struct ImportedProgram {
  std::unique_ptr<Program> program;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  BatchProfile batch;
};

// The graphs that it is given are as the model has them, with only the batch left open in their inputs.
class Backend {
 public:
  virtual ~Backend() = default;

  // What it runs on, such as "AVX2". A verdict holds for that target alone.
  virtual std::string Target() const = 0;

  // Whether it honours Node::half.
  virtual bool ComputesInHalf() const { return false; }

  // Each node that it cannot run, with the reason. Empty if it can compile the graph.
  virtual std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const = 0;
  virtual std::unique_ptr<Program> Compile(const Graph& graph, const CompileOptions& options) const = 0;

  // From what Program::Export, or the vendor's tools, wrote. `size` is for a height and width that it leaves
  // open.
  virtual ImportedProgram Import(std::string_view /*file*/, const std::optional<Size>& /*size*/) const {
    throw Error(ErrorKind::kUnsupported, "this back end has no files of its own");
  }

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
