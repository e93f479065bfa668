// Writing the actions of one step.
#pragma once

#include <utility>

#include "backends/cuda/schedule.h"
#include "base/arithmetic.h"

namespace assay::cuda {

// Returns the number of elements. Throws kUnsupported if that is too many for one kernel's indices.
uint32_t IndexCount(const Shape& indices);

class StepWriter {
 public:
  // The step's scratch memory starts at byte `scratch` of the block.
  StepWriter(const ScheduleContext& context, int64_t scratch) : context_(context), end_(scratch) {}

  const ScheduleContext& context() const { return context_; }
  // Returns the offset of the first byte after the step's scratch memory.
  int64_t end() const { return end_; }
  std::vector<Action> Take() { return std::exchange(actions_, {}); }
  // Lets the actions so far, which must be independent, share launches.
  void GroupActions() { actions_ = Grouped(actions_); }

  Place Scratch(const Layout& dense, bool half);
  Place Constant(const Tensor& tensor) const;

  // make(block) gives the kernel, which runs for each element of `indices`.
  template <typename Make>
  void Launch(const Shape& indices, Make make) {
    using Body = std::invoke_result_t<Make, char*>;
    Action& action = actions_.emplace_back(Action{std::move(make), IndexCount(indices)});
    if constexpr (std::is_constructible_v<GroupKernel::Part, Body>)
      action.warps_in_group = DivideUp(action.count, GroupKernel::kLanes / Body::kLanes);
  }
  void Call(const LibraryCall& call, std::vector<Place> operands);
  // Adds an elementwise kernel. All operands have one shape. `other` is the epilogue's residual, if any.
  void Map(const Place& output, const Place& input, const Epilogue& epilogue = {},
           const std::optional<Place>& other = {}, const std::optional<Place>& bias = {},
           BinaryKind kind = BinaryKind::kAdd);

 private:
  const ScheduleContext& context_;
  int64_t end_;
  std::vector<Action> actions_;
};

// Merges axes wherever all the places allow, and returns the remaining axes.
Axes CoalescePlaces(std::span<Place> places);

PictureSize SizeOf(const Place& picture);

// In conv_choice.cc and matmul.cc. Each returns the name of the method chosen, such as "cudnn fused".
std::string WriteConv(StepWriter& writer, const ConvOp& conv, bool half, std::span<const Place> inputs,
                      const Place& output);
std::string WriteMatmul(StepWriter& writer, const Place& given_left, const Place& given_right,
                        const Place& output);

}  // namespace assay::cuda
