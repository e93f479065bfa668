#include "backends/cuda/program.h"

#include "backends/cuda/backend.h"

namespace assay::cuda {

namespace {

constexpr int64_t kUsualWorkspace = int64_t{1} << 30;
// Compiling one of cuDNN's engines takes from 0.3 to 2 seconds.
constexpr Effort kForCommonBatch = {.times = true, .most_compiled = 2};
constexpr Effort kForOtherBatches = {.times = true, .most_compiled = 1};

}  // namespace

DeviceProgram::DeviceProgram(const DeviceWithLibraries& device, Graph graph, const CompileOptions& options)
    : device_(device),
      graph_(std::move(graph)),
      evaluator_(options.evaluator),
      most_workspace_(options.workspace > 0 ? options.workspace : kUsualWorkspace),
      constants_(device),
      choices_(ParseChoices(options.cache)) {
  if (choices_.empty()) {
    for (const std::vector<Shape>& shapes : {options.Least(), options.Greatest()}) {
      if (shapes != options.input_shapes) MakeSession(*this, shapes, kForOtherBatches);
    }
  }
  spare_ = MakeSession(*this, options.input_shapes, kForCommonBatch);
}

std::unique_ptr<Session> DeviceProgram::NewSession() const {
  if (const std::scoped_lock lock(mutex_); spare_) return std::move(spare_);
  return MakeSession(*this, {}, {});
}

std::string DeviceProgram::Cache() const {
  const std::scoped_lock lock(mutex_);
  return Serialize(choices_);
}

Shape DeviceProgram::InputShape(int64_t batch) const {
  Shape shape = graph_.values[graph_.inputs.at(0)].shape.value();
  shape.at(0) = batch;
  return shape;
}

DeviceProgram::Compiled DeviceProgram::Compile(Stream& stream, Libraries& libraries,
                                               const std::vector<Shape>& shapes, Effort effort) const {
  Graph graph = graph_;
  FixShapes(graph, shapes, evaluator_);
  const std::vector<TensorInfo> inputs = graph.Describe(graph.inputs);
  const std::vector<TensorInfo> outputs = graph.Describe(graph.outputs);
  Simplify(graph);
  Plan plan = MakePlan(graph);
  GrowingMemory trial_block(device_, GrowingMemory::kDevice);
  GrowingMemory trial_flag(device_, GrowingMemory::kPinned);
  const std::scoped_lock lock(mutex_);
  return {MakeSchedule(
              std::move(plan), inputs, outputs,
              {stream, libraries, constants_, choices_, effort, most_workspace_, trial_block, trial_flag}),
          outputs};
}

std::vector<std::string> DeviceBackend::Unsupported(const Graph& graph, const CompileOptions& options) const {
  Graph prepared = options.Fixed(graph);
  Simplify(prepared);
  return ListUnplannable(prepared);
}

std::unique_ptr<Program> DeviceBackend::Compile(Graph graph, const CompileOptions& options) const {
  return std::make_unique<DeviceProgram>(device_, std::move(graph), options);
}

}  // namespace assay::cuda
