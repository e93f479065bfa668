#include "backends/cuda/program.h"

#include <sstream>

#include "backends/cuda/backend.h"
#include "base/error.h"

namespace assay::cuda {

DeviceProgram::DeviceProgram(const Device& device, Graph graph, const CompileOptions& options)
    : device_(device), graph_(std::move(graph)), evaluator_(options.evaluator), constants_(device) {
  constexpr int64_t kUsualWorkspace = int64_t{1} << 30;
  tuning_.most_workspace = options.workspace > 0 ? options.workspace : kUsualWorkspace;
  std::istringstream lines(options.cache);
  std::string problem;
  for (int choice = 0; lines >> choice >> std::ws && std::getline(lines, problem);)
    tuning_.choices[problem] = choice;
  spare_ = MakeSession(*this, options.input_shapes);
}

std::unique_ptr<Session> DeviceProgram::NewSession() const {
  if (const std::scoped_lock lock(mutex_); spare_) return std::move(spare_);
  return MakeSession(*this, {});
}

std::string DeviceProgram::Cache() const {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (const auto& [problem, choice] : tuning_.choices) text += Format("{} {}\n", choice, problem);
  return text;
}

Shape DeviceProgram::InputShape(int64_t batch) const {
  Shape shape = graph_.values[graph_.inputs.at(0)].shape.value();
  shape.at(0) = batch;
  return shape;
}

DeviceProgram::Compiled DeviceProgram::Compile(Stream& stream, const std::vector<Shape>& shapes) const {
  Graph graph = graph_;
  FixShapes(graph, shapes, evaluator_);
  const std::vector<TensorInfo> inputs = graph.Describe(graph.inputs);
  const std::vector<TensorInfo> outputs = graph.Describe(graph.outputs);
  Simplify(graph);
  const Plan plan = MakePlan(graph);
  const std::scoped_lock lock(mutex_);
  return {MakeSchedule(plan, inputs, outputs, {stream, constants_, tuning_}), outputs};
}

std::vector<std::string> DeviceBackend::Unsupported(const Graph& graph, const CompileOptions& options) const {
  Graph prepared = graph;
  FixShapes(prepared, options.input_shapes, options.evaluator);
  Simplify(prepared);
  return ListUnplannable(prepared);
}

std::unique_ptr<Program> DeviceBackend::Compile(const Graph& graph, const CompileOptions& options) const {
  return std::make_unique<DeviceProgram>(device_, graph, options);
}

}  // namespace assay::cuda
