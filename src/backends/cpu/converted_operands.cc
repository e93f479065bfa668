#include "backends/cpu/converted_operands.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "kernels/convert.h"

namespace assay {
namespace {

constexpr size_t kMostOperands = 4 + kMostScoreMasks;

// Returns the view with length 1 along the axes where it repeats.
View WithoutRepeats(View view) {
  for (int axis = 0; axis < view.layout.rank(); ++axis) {
    if (view.layout.strides[axis] == 0) view.layout.shape[axis] = 1;
  }
  return view;
}

// The inner step finds operand i in buffer i. The plan's own operand i is buffer kMostOperands + i.
class ConvertedStep {
 public:
  // `quants` has the type that the routine wants for each input, and then for the result.
  ConvertedStep(const Step& step, std::span<const std::optional<QuantParams>> quants, int threads)
      : inner_(step) {
    for (size_t i = 0; i < quants.size(); ++i) {
      const bool is_result = i == step.inputs.size();
      View& view = is_result ? inner_.output : inner_.inputs[i];
      Operand& operand = operands_.emplace_back(view.buffer);
      view.buffer = static_cast<int>(i);
      if (view.quant == quants[i]) continue;
      View original = WithoutRepeats(view);
      original.buffer += kMostOperands;
      const View copy = {view.buffer, Layout::Dense(original.shape(), original.layout.Order()), quants[i]};
      view = copy.With(copy.shape() == view.shape() ? copy.layout : copy.layout.BroadcastTo(view.shape()));
      operand.scratch_offset = copies_size_;
      copies_size_ +=
          RoundUp(DivideUp(ElementCount(copy.shape()) * copy.element_bytes(), sizeof(float)), kLine);
      is_result ? after_.emplace_back(copy, original, threads)
                : before_.emplace_back(original, copy, threads);
    }
  }

  Routine Make(const RoutineMaker& make) {
    routine_ = make(inner_);
    return {routine_.description, copies_size_ + routine_.scratch_size, {}, routine_.type};
  }

  void Run(const Workspace& workspace, QuantParams measured) const {
    std::array<std::byte*, 2 * kMostOperands> buffers = {};
    for (size_t i = 0; const auto& [buffer, scratch_offset] : operands_) {
      buffers[kMostOperands + i] = workspace.buffers[buffer];
      buffers[i++] = scratch_offset ? reinterpret_cast<std::byte*>(workspace.scratch + *scratch_offset)
                                    : workspace.buffers[buffer];
    }
    const Workspace own = {workspace.team, buffers, workspace.scratch + copies_size_, measured};
    for (const Conversion& conversion : before_) conversion.Run(own);
    routine_.run(own);
    for (const Conversion& conversion : after_) conversion.Run(own);
  }

 private:
  struct Operand {
    int buffer = 0;
    std::optional<int64_t> scratch_offset;  // Of its copy.
  };

  Step inner_;
  std::vector<Operand> operands_;
  std::vector<Conversion> before_;
  std::vector<Conversion> after_;
  int64_t copies_size_ = 0;
  Routine routine_;
};

// Each worker keeps its extremes in a line of the scratch memory.
QuantParams MeasureQuant(const Workspace& workspace, const Blocks& blocks, int threads) {
  std::fill_n(workspace.scratch, threads * kLine, 0.0F);
  const auto widen = [](float* extremes, Bounds more) {
    extremes[0] = std::min(extremes[0], more.low);
    extremes[1] = std::max(extremes[1], more.high);
  };
  blocks.ForEach(workspace, [&](const Block& block) {
    widen(workspace.scratch + (ptrdiff_t{block.worker} * kLine),
          ExtremesWithZero(block.extent, block.Input(0)));
  });
  float* all = workspace.scratch;
  for (ptrdiff_t worker = 1; worker < threads; ++worker)
    widen(all, {all[worker * kLine], all[(worker * kLine) + 1]});
  const float scale = all[1] > all[0] ? (all[1] - all[0]) / 255 : 1;
  return {scale, static_cast<int>(std::nearbyint(std::fmin(-all[0] / scale, 255.0F)))};
}

}  // namespace

bool HasByteOperand(const Step& step) {
  return step.output.quant ||
         std::ranges::any_of(step.inputs, [](const View& view) { return view.quant.has_value(); });
}

Conversion::Conversion(const View& from, const View& to, int threads)
    : from_(from), to_(to), blocks_(Coalesced({to, from}), Cut::kAnywhere, threads) {}

void Conversion::Run(const Workspace& workspace) const {
  const QuantParams quant = workspace.QuantOf(to_.quant ? to_ : from_);
  blocks_.ForEach(workspace, [&](const Block& block) {
    to_.quant ? QuantizeRows(quant, block.extent, block.Input(1), block.Output<uint8_t>(0))
              : DequantizeRows(quant, block.extent, block.Input<uint8_t>(1), block.Output(0));
  });
}

Routine WithFloatOperands(const Step& step, const Machine& machine, const RoutineMaker& make) {
  const std::vector<std::optional<QuantParams>> floats(step.inputs.size() + 1);
  const auto converted = std::make_shared<ConvertedStep>(step, floats, machine.threads);
  Routine routine = converted->Make(make);
  routine.run = [converted](const Workspace& workspace) { converted->Run(workspace, workspace.measured); };
  return routine;
}

Routine WithMeasuredInput(const Step& step, const Machine& machine, const RoutineMaker& make) {
  std::vector<std::optional<QuantParams>> quants;
  for (const View& input : step.inputs) quants.push_back(input.quant);
  quants.push_back(step.output.quant);
  quants[0] = kMeasuredQuant;
  const auto converted = std::make_shared<ConvertedStep>(step, quants, machine.threads);
  const Blocks blocks(Coalesced({step.inputs[0]}), Cut::kAnywhere, machine.threads);
  Routine routine = converted->Make(make);
  routine.scratch_size = std::max(routine.scratch_size, int64_t{machine.threads} * kLine);
  routine.run = [converted, blocks, threads = machine.threads](const Workspace& workspace) {
    converted->Run(workspace, MeasureQuant(workspace, blocks, threads));
  };
  return routine;
}

}  // namespace assay
