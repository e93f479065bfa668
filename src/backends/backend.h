// What every back end implements, whether it is built in or a module.
//
// A Backend compiles a whole graph into a Program, which is immutable and shared between threads. A
// Session runs the Program on one thread, and owns all the memory that a run writes to.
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
class SharedCpuMemory;
class ThreadPool;

// A tensor in host memory if `device` is null. Otherwise its pointer is valid only on that back end's device.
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

  // Runs into the caller's outputs, allocating nothing after the first call: for control loops. All tensors
  // are float32 on the host. Returns false, having done nothing, if the back end does not support this.
  virtual bool RunInPlace(std::span<const Tensor> /*inputs*/, std::span<const Tensor> /*outputs*/) {
    return false;
  }

  // Preprocesses a batch of pictures on the device, and runs a graph whose only input is that batch. Returns
  // each picture's reduced result or, if no reduction is asked for, the graph's outputs on the host. Returns
  // nullopt if the back end leaves preprocessing to the host.
  virtual std::optional<std::vector<Tensor>> RunPictures(std::span<const PictureWork> /*pictures*/) {
    return std::nullopt;
  }
};

class Program {
 public:
  virtual ~Program() = default;

  // The session must not outlive the program.
  virtual std::unique_ptr<Session> NewSession() const = 0;

  // Whether concurrent single-threaded runs give more throughput than one multi-threaded run at a time.
  virtual bool RunsSideBySide() const { return false; }

  // Returns data that speeds up the next compile, such as tuning results. See CompileOptions::cache.
  virtual std::string Cache() const { return {}; }
  // Returns the vendor's serialised program, such as a TensorRT plan. Empty if there is none.
  virtual std::string Export() const { return {}; }
  // Returns the problems with the quantisation scales of a precompiled program's inputs and outputs.
  virtual std::vector<StreamFault> Audit() const { return {}; }
};

struct CompileOptions {
  std::vector<Shape> input_shapes;  // At the profile's optimal batch size.
  int threads = 1;
  Evaluator evaluator;  // For FixShapes.
  // At the profile's minimum and maximum batch size. Empty: the same as `input_shapes`.
  std::vector<Shape> least_shapes;
  std::vector<Shape> greatest_shapes;
  int64_t workspace = 0;  // The limit on scratch memory, in bytes. 0: the back end's default.
  // Program::Cache of the same graph, options and Target, or empty. A cache that does not match is ignored.
  std::string cache;
  bool tunes = false;                // Whether compiling may spend some seconds on timing kernels.
  std::shared_ptr<ThreadPool> pool;  // Has `threads` threads. Null: the program makes its own pool.
  std::shared_ptr<const Precompiled> precompiled;  // The engine's vendor-compiled stage, if any.
  std::shared_ptr<SharedCpuMemory> cpu_memory;     // Set if the engine has several input sizes.
  bool bfloat16 = false;                           // Node::half means BF16, and not FP16.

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

// A program loaded from a vendor's file. The first dimension is kOpen where the batch is dynamic.
struct ImportedProgram {
  std::unique_ptr<Program> program;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  BatchProfile batch;
};

// A back end receives unoptimised graphs, whose only dynamic input dimension is the batch.
class Backend {
 public:
  virtual ~Backend() = default;

  // Returns the hardware that the back end runs on, such as "AVX2". A verdict holds only for that target.
  virtual std::string Target() const = 0;

  // Whether the back end computes in FP16 the nodes that have Node::half set.
  virtual bool ComputesInHalf() const { return false; }
  // The same for BF16, under CompileOptions::bfloat16.
  virtual bool ComputesInBfloat16() const { return false; }

  // Returns each node that the back end cannot run, with the reason. Empty if the graph can be compiled.
  virtual std::vector<std::string> Unsupported(const Graph& graph, const CompileOptions& options) const = 0;
  // A caller that moves its only copy of the graph in lets the back end free the weights that it has packed.
  virtual std::unique_ptr<Program> Compile(Graph graph, const CompileOptions& options) const = 0;

  // Loads a file from Program::Export or the vendor's tools. `size` fixes a dynamic height and width.
  virtual ImportedProgram Import(std::string_view /*file*/, const std::optional<Size>& /*size*/) const {
    throw Error(ErrorKind::kUnsupported, "this back end cannot import a compiled file");
  }

  // Copy a tensor to and from the device. A back end with its own memory overrides both.
  virtual DeviceTensor Upload(const Tensor& tensor) const { return {tensor}; }
  virtual Tensor Download(const DeviceTensor& tensor) const { return tensor.tensor; }
};

// A module, libassay_NAME.so, exports both of these with C linkage. The interface above is C++ and
// changes freely, so a module is used only if it was built for this very version. AssayBackend throws,
// saying why, if the device or its driver is missing.
using ModuleVersionFunction = const char*();     // AssayModuleVersion
using ModuleBackendFunction = const Backend*();  // AssayBackend

}  // namespace assay
