#include "backends/tensorrt/session.h"

#include <algorithm>
#include <map>

#include "backends/cuda/picture_run.h"
#include "base/error.h"

namespace assay::tensorrt {
namespace {

using cuda::GrowingMemory;

// An input or an output.
struct Port {
  std::string name;
  DataType plan_type;
  TensorInfo callers;
  size_t index;  // Among the caller's tensors.
  GrowingMemory on_device;
  GrowingMemory pinned;
  Shape shape;  // In this run.

  int64_t Bytes() const { return ElementCount(shape) * static_cast<int64_t>(SizeOf(plan_type)); }
  bool DependsOnData() const { return std::ranges::count(shape, kOpen) > 0; }
  bool IsFloat() const { return plan_type == DataType::kFloat32 || plan_type == DataType::kFloat16; }

  cuda::Place AsPlace() const {
    return {.constant = on_device.data(),
            .half = plan_type == DataType::kFloat16,
            .layout = Layout::Dense(shape)};
  }
};

// For one set of input shapes.
struct Context {
  std::unique_ptr<Execution> execution;
  std::vector<Shape> output_shapes;
  bool is_bound = false;
  bool has_run = false;  // Since it was bound.
  std::function<void()> graph;
};

class PlanSession final : public Session {
 public:
  PlanSession(const cuda::Device& device, const RunnablePlan& plan, std::span<const TensorInfo> inputs,
              std::span<const TensorInfo> outputs)
      : device_(device),
        plan_(plan),
        stream_(device.NewStream()),
        activations_(device.Allocate(plan.ActivationBytes())) {
    const auto add = [&](std::vector<Port>& ports, const auto& own, std::span<const TensorInfo> callers) {
      const auto found = std::ranges::find(callers, own.name, &TensorInfo::name);
      if (found == callers.end()) ThrowUnsupported("the plan has '{}', which the model lacks", own.name);
      ports.push_back({own.name, own.type, *found, static_cast<size_t>(found - callers.begin()),
                       GrowingMemory(device, GrowingMemory::kDevice),
                       GrowingMemory(device, GrowingMemory::kPinned)});
    };
    for (const InputRange& input : plan.inputs()) add(inputs_, input, inputs);
    for (const TensorInfo& output : plan.outputs()) add(outputs_, output, outputs);
    if (outputs_.size() != outputs.size())
      ThrowUnsupported("the plan has {} of the model's {} outputs", outputs_.size(), outputs.size());
  }

  PlanSession(const PlanSession&) = delete;
  PlanSession& operator=(const PlanSession&) = delete;

  // A failed run may have left work that still uses the contexts and the buffers.
  ~PlanSession() override {
    try {
      stream_->Wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that run has reported the failure already.
    }
  }

  std::vector<DeviceTensor> Run(std::span<const DeviceTensor> inputs,
                                std::vector<StepTime>* /*profile*/) override {
    for (Port& port : inputs_) port.shape = inputs[port.index].tensor.shape();
    Context& context = Bind();
    for (Port& port : inputs_) {
      port.pinned.Reserve(port.Bytes());
      cuda::CopyToDevice(*stream_, inputs[port.index].tensor.As(port.plan_type).bytes(), port.pinned.data(),
                         port.on_device.data());
    }
    Launch(context);
    return OnHost(Download());
  }

  std::optional<std::vector<Tensor>> RunPictures(std::span<const PictureWork> pictures) override {
    if (inputs_.size() != 1 || !inputs_[0].IsFloat()) return std::nullopt;
    inputs_[0].shape = inputs_[0].callers.shape;
    inputs_[0].shape.at(0) = std::ssize(pictures);
    Context& context = Bind();
    const Port* reduced = nullptr;
    if (!std::holds_alternative<std::monostate>(pictures[0].reduction)) {
      reduced = &*std::ranges::find(outputs_, pictures[0].output, &Port::index);
      if (!reduced->IsFloat() || reduced->DependsOnData()) return std::nullopt;
    }
    cuda::PictureRun run(device_, *stream_, pictures_, pictures);
    run.Prepare(inputs_[0].AsPlace(), nullptr);
    Launch(context);
    return reduced == nullptr ? Download() : run.Reduce(reduced->AsPlace(), nullptr);
  }

 private:
  Context& ContextForInputs() {
    std::vector<Shape> shapes;
    for (const Port& port : inputs_) shapes.push_back(port.shape);
    if (const auto found = contexts_.find(shapes); found != contexts_.end()) return found->second;
    Context context = {plan_.NewExecution(activations_.get())};
    for (const Port& port : inputs_) context.execution->SetInputShape(port.name, port.shape);
    for (const Port& port : outputs_)
      context.output_shapes.push_back(context.execution->OutputShape(port.name));
    return contexts_[shapes] = std::move(context);
  }

  // Gives the outputs their shapes, and every port memory, once the inputs have their shapes.
  Context& Bind() {
    Context& context = ContextForInputs();
    for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].shape = context.output_shapes[i];
    ForEachPort([&](Port& port) {
      if (port.DependsOnData()) {
        may_capture_ = false;  // TensorRT waits for the GPU in mid-run to learn that shape.
      } else if (!port.on_device.Holds(port.Bytes())) {
        for (auto& [shapes, other] : contexts_) other.is_bound = false;
        port.on_device.Reserve(port.Bytes());
      }
    });
    if (context.is_bound) return context;
    context.graph = nullptr;
    context.has_run = false;
    ForEachPort([&](Port& port) {
      if (!port.DependsOnData()) return context.execution->SetAddress(port.name, port.on_device.data());
      const auto reserve = [&port](size_t bytes) {
        port.on_device.Reserve(static_cast<int64_t>(bytes));
        return port.on_device.data();
      };
      context.execution->SetAllocator(port.name,
                                      {reserve, [&port](const Shape& shape) { port.shape = shape; }});
    });
    context.is_bound = true;
    return context;
  }

  template <typename Visit>
  void ForEachPort(const Visit& visit) {
    std::ranges::for_each(inputs_, visit);
    std::ranges::for_each(outputs_, visit);
  }

  void Launch(Context& context) {
    const auto enqueue = [&] { context.execution->Enqueue(*stream_); };
    if (context.has_run && !context.graph && may_capture_) {
      try {
        context.graph = stream_->Record(enqueue);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kUnavailable) throw;
        may_capture_ = false;  // Loops, conditions and some plug-ins cannot be captured, and still run.
      }
    }
    context.graph ? context.graph() : enqueue();
    context.has_run = true;
  }

  std::vector<Tensor> Download() {
    for (Port& port : outputs_) {
      if (port.DependsOnData()) ThrowUnavailable("TensorRT did not say what shape '{}' has", port.name);
      port.pinned.Reserve(port.Bytes());
      if (port.Bytes() > 0) stream_->Copy(port.pinned.data(), port.on_device.data(), port.Bytes());
    }
    stream_->Wait();
    std::vector<Tensor> outputs(outputs_.size());
    for (const Port& port : outputs_) {
      const std::span bytes(reinterpret_cast<const std::byte*>(port.pinned.data()), port.Bytes());
      outputs[port.index] = Tensor::FromBytes(port.plan_type, port.shape, bytes).As(port.callers.type);
    }
    return outputs;
  }

  const cuda::Device& device_;
  const RunnablePlan& plan_;
  std::unique_ptr<cuda::Stream> stream_;
  std::shared_ptr<void> activations_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;  // Contexts point to these, so none is added after the constructor.
  cuda::Mirror pictures_;
  std::map<std::vector<Shape>, Context> contexts_;
  bool may_capture_ = true;
};

}  // namespace

std::unique_ptr<Session> NewPlanSession(const cuda::Device& device, const RunnablePlan& plan,
                                        std::span<const TensorInfo> inputs,
                                        std::span<const TensorInfo> outputs) {
  return std::make_unique<PlanSession>(device, plan, inputs, outputs);
}

}  // namespace assay::tensorrt
