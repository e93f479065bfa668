#include "backends/cuda/waves.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "backends/cuda/conv_forms.h"
#include "plan/memory.h"

namespace assay::cuda {
namespace {

// For each buffer, the steps that write or read it, in order.
struct Uses {
  explicit Uses(const Plan& plan) : writers(plan.buffers.size()), readers(plan.buffers.size()) {
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      writers[plan.steps[i].output.buffer].push_back(i);
      for (const View& input : plan.steps[i].inputs) readers[input.buffer].push_back(i);
    }
  }

  std::vector<std::vector<size_t>> writers;
  std::vector<std::vector<size_t>> readers;
};

// Removes each step for which absorb(step, next) returns true, having changed `next` to do the work of both.
// `next` is the only step that reads the step's result, and reads it as it was written.
template <typename Absorb>
void MergeSteps(Plan& plan, const Absorb& absorb) {
  const Uses uses(plan);
  std::vector<Step> kept;
  for (Step& step : plan.steps) {
    const int buffer = step.output.buffer;
    if (plan.buffers[buffer].kind == Buffer::kArena && uses.writers[buffer].size() == 1 &&
        uses.readers[buffer].size() == 1) {
      Step& next = plan.steps[uses.readers[buffer][0]];
      if (std::ranges::count(next.inputs, step.output) == 1 && absorb(step, next)) continue;
    }
    kept.push_back(std::move(step));
  }
  plan.steps = std::move(kept);
}

template <typename... Kinds>
bool IsOneOf(const Step& step) {
  return (std::holds_alternative<Kinds>(step.operation) || ...);
}

// Our kernels read and write any layout, and cuDNN's operands are copied anyway where they do not suit it.
void DropCopies(Plan& plan) {
  MergeSteps(plan, [](const Step& copy, Step& conv) {
    if (!IsOneOf<CopyOp>(copy) || !IsOneOf<ConvOp>(conv)) return false;
    std::ranges::replace(conv.inputs, copy.output, copy.inputs[0]);
    return true;
  });
  MergeSteps(plan, [](const Step& elementwise, Step& copy) {
    if (!IsOneOf<UnaryOp, BinaryOp, TernaryOp>(elementwise) || !IsOneOf<CopyOp>(copy)) return false;
    copy = {elementwise.name, elementwise.operation, elementwise.inputs, copy.output, copy.half};
    return true;
  });
}

bool IsLight(const Step& step) {
  const auto* conv = std::get_if<ConvOp>(&step.operation);
  return conv == nullptr ? !IsOneOf<MatMulOp>(step) : IsThin(*conv);
}

// Each element of a buffer is written once. So a step need only follow the earlier writers of what it reads.
std::vector<std::vector<size_t>> FindWaves(const Plan& plan) {
  const Uses uses(plan);
  std::vector<std::vector<size_t>> followers(plan.steps.size());
  std::vector<size_t> awaited(plan.steps.size());
  std::map<bool, std::set<size_t>> ready;  // By IsLight.
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (const View& input : plan.steps[i].inputs) {
      for (const size_t writer : uses.writers[input.buffer]) {
        if (writer >= i) break;
        followers[writer].push_back(i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) ready[IsLight(plan.steps[i])].insert(i);
  }

  std::vector<std::vector<size_t>> waves;
  while (!ready[false].empty() || !ready[true].empty()) {
    const bool is_light = ready[false].empty();
    std::set<size_t>& steps = ready[is_light];
    const auto end = is_light ? steps.end() : std::next(steps.begin());
    waves.emplace_back(steps.begin(), end);
    steps.erase(steps.begin(), end);
    for (const size_t step : waves.back()) {
      for (const size_t follower : followers[step]) {
        if (--awaited[follower] == 0) ready[IsLight(plan.steps[follower])].insert(follower);
      }
    }
  }
  return waves;
}

}  // namespace

std::vector<size_t> ArrangeInWaves(Plan& plan) {
  DropCopies(plan);
  const std::vector<std::vector<size_t>> waves = FindWaves(plan);
  std::vector<Step> steps = std::exchange(plan.steps, {});
  std::vector<size_t> wave_of_step;
  for (size_t wave = 0; wave < waves.size(); ++wave) {
    for (const size_t step : waves[wave]) {
      plan.steps.push_back(std::move(steps[step]));
      wave_of_step.push_back(wave);
    }
  }
  LayOutArena(plan, wave_of_step);
  return wave_of_step;
}

}  // namespace assay::cuda
