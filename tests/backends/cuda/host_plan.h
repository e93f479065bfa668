// Stands in for a loaded TensorRT plan on a HostDevice, and insists on TensorRT's rules for CUDA graphs.
#pragma once

#include <algorithm>
#include <atomic>
#include <map>

#include "backends/cuda/host_device.h"
#include "backends/onnxruntime/runtime.h"
#include "backends/tensorrt/session.h"
#include "base/error.h"

namespace assay::tensorrt {

class HostPlan final : public RunnablePlan {
 public:
  using Compute = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

  HostPlan(Graph graph, std::vector<InputRange> inputs, Compute compute)
      : graph_(std::move(graph)),
        inputs_(std::move(inputs)),
        outputs_(graph_.Describe(graph_.outputs)),
        compute_(std::move(compute)) {}

  const std::vector<InputRange>& inputs() const override { return inputs_; }
  const std::vector<TensorInfo>& outputs() const override { return outputs_; }
  int64_t ActivationBytes() const override { return 0; }
  std::unique_ptr<Execution> NewExecution(void* /*activations*/) const override {
    return std::make_unique<HostExecution>(*this);
  }

  std::vector<TensorInfo> OutputsFor(const std::vector<Shape>& shapes) const {
    Graph fixed = graph_;
    FixShapes(fixed, shapes, EvaluateConstants);
    return fixed.Describe(fixed.outputs);
  }

  bool refuses_capture = false;  // As a plan with a loop does.
  mutable std::atomic<int> enqueues = 0;

 private:
  class HostExecution final : public Execution {
   public:
    explicit HostExecution(const HostPlan& plan) : plan_(plan) {}

    void SetInputShape(const std::string& name, const Shape& shape) override {
      ++changes_;
      shapes_[name] = shape;
      if (shapes_.size() < plan_.inputs_.size()) return;
      std::vector<Shape> shapes;
      for (const InputRange& input : plan_.inputs_) shapes.push_back(shapes_.at(input.name));
      for (const TensorInfo& output : plan_.OutputsFor(shapes)) shapes_[output.name] = output.shape;
    }

    Shape OutputShape(const std::string& name) const override { return shapes_.at(name); }

    void SetAddress(const std::string& name, void* address) override {
      ++changes_;
      addresses_[name] = address;
    }

    void SetAllocator(const std::string& name, OutputAllocator allocator) override {
      ++changes_;
      allocators_[name] = std::move(allocator);
    }

    void Enqueue(cuda::Stream& given) override {
      auto& stream = dynamic_cast<cuda::HostStream&>(given);
      ++plan_.enqueues;
      if (stream.is_recording() && plan_.refuses_capture) ThrowUnavailable("the plan cannot be captured");
      Expect(!stream.is_recording() || changes_at_last_run_ == changes_, "a plain run before a capture");
      changes_at_last_run_ = changes_;
      stream.Queue([this, changes = changes_] {
        Expect(changes == changes_, "no change to a context whose graph is still launched");
        Compute();
      });
      if (!allocators_.empty()) stream.Wait();
    }

   private:
    void Compute() {
      std::vector<Tensor> inputs;
      for (const InputRange& input : plan_.inputs_)
        inputs.push_back(Tensor::Borrow(input.type, shapes_.at(input.name), addresses_.at(input.name)));
      for (size_t i = 0; const Tensor& output : plan_.compute_(inputs)) {
        const std::string& name = plan_.outputs_[i++].name;
        const auto allocator = allocators_.find(name);
        const bool is_bound = allocator == allocators_.end();
        std::ranges::copy(output.bytes(), static_cast<std::byte*>(
                                              is_bound ? addresses_.at(name)
                                                       : allocator->second.reserve(output.bytes().size())));
        if (!is_bound) allocator->second.note_shape(output.shape());
      }
    }

    const HostPlan& plan_;
    std::map<std::string, Shape> shapes_;
    std::map<std::string, void*> addresses_;
    std::map<std::string, OutputAllocator> allocators_;
    int changes_ = 0;
    int changes_at_last_run_ = -1;
  };

  Graph graph_;
  std::vector<InputRange> inputs_;
  std::vector<TensorInfo> outputs_;
  Compute compute_;
};

}  // namespace assay::tensorrt
