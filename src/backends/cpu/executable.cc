#include "backends/cpu/executable.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <limits>
#include <map>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "plan/memory.h"

namespace assay {
namespace {

// One table of pointers serves reads and writes. The cast is safe: no step writes to an input or a constant.
std::byte* Address(const Tensor& tensor) {
  return reinterpret_cast<std::byte*>(const_cast<float*>(tensor.values<float>().data()));
}

const void* AddressOfWeights(const ConvOp& conv) {
  return (conv.quantized_weights ? conv.quantized_weights->integers : conv.weights).bytes().data();
}

// A parallel loop whose body, unlike a Team's, may allocate, throw and be interrupted.
void ShareOut(size_t count, int threads, const std::function<void(size_t)>& body) {
  constexpr int kMostThreads = 4;  // With more threads, page faults are the limit.
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    try {
      for (size_t i = next++; i < count; i = next++) {
        PollInterrupt();
        body(i);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers(std::clamp(threads, 1, kMostThreads) - 1);
  for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

Executable::Executable(Plan plan, const Machine& machine, WeightCache& weights, const Choices& choices)
    : Executable(std::move(plan), machine, choices) {
  Pack({this}, weights, machine.threads);
}

Executable::Executable(Plan plan, const Machine& machine, const Choices& choices)
    : plan_(std::move(plan)), machine_(machine) {
  for (const Step& step : plan_.steps)
    chosen_.push_back(std::holds_alternative<ConvOp>(step.operation) ? choices.For(step, machine)
                                                                     : ConvChoice{});
  routines_.resize(chosen_.size());
  proposed_ = ProposeChains(plan_, machine);
  for (Chain& chain : proposed_) chain.bands = choices.BandsFor(plan_, chain, machine);
}

LayerAlgorithms Executable::Algorithms() const {
  LayerAlgorithms algorithms;
  for (size_t i = 0; i < chosen_.size(); ++i) {
    if (std::holds_alternative<ConvOp>(plan_.steps[i].operation))
      algorithms.emplace(LayerKey(plan_.steps[i]), chosen_[i].algorithm);
  }
  return algorithms;
}

void Executable::Pack(const std::vector<Executable*>& executables, WeightCache& weights, int threads) {
  // The steps of one layer go to one thread, or two threads would both miss the cache and pack it twice.
  std::vector<std::vector<std::pair<Executable*, size_t>>> layers;
  std::map<const void*, size_t> by_weights;
  for (Executable* one : executables) {
    one->MakeChains(weights);
    for (size_t i = 0; i < one->plan_.steps.size(); ++i) {
      const auto* conv = std::get_if<ConvOp>(&one->plan_.steps[i].operation);
      const size_t layer = conv == nullptr
                               ? layers.size()
                               : by_weights.try_emplace(AddressOfWeights(*conv), layers.size()).first->second;
      if (layer == layers.size()) layers.emplace_back();
      layers[layer].emplace_back(one, i);
    }
  }
  // Packing the weights is most of an engine's loading.
  ShareOut(layers.size(), threads, [&](size_t layer) {
    for (const auto& [one, index] : layers[layer]) one->PackStep(index, weights);
  });
  for (Executable* one : executables) one->LayOutMemory();
  ReturnFreedMemory(SIZE_MAX);
}

void Executable::MakeChains(WeightCache& weights) {
  starts_.resize(plan_.steps.size());
  std::iota(starts_.begin(), starts_.end(), 0);
  chains_.resize(starts_.size());
  for (const Chain& chain : proposed_) {
    chains_[chain.first] = ChainRoutine::Make(plan_, chain, chosen_, machine_, weights);
    for (size_t i = chain.first; chains_[chain.first] && i < chain.end; ++i) starts_[i] = chain.first;
  }
}

void Executable::PackStep(size_t index, WeightCache& weights) {
  Step& step = plan_.steps[index];
  auto* conv = std::get_if<ConvOp>(&step.operation);
  if (chains_[starts_[index]] == nullptr) {
    routines_[index] = conv == nullptr ? MakeRoutine(step, machine_, weights)
                                       : MakeConv(step, chosen_[index], machine_, weights);
  }
  if (conv != nullptr) ForgetWeights(*conv);
}

void Executable::LayOutMemory() {
  for (size_t i = 0; i < routines_.size(); ++i) {
    const int64_t scratch_size = chains_[i] ? chains_[i]->scratch_size() : routines_[i].scratch_size;
    scratch_size_ = std::max(scratch_size_, RoundUp(scratch_size, kLine));
  }
  LayOutArena(plan_, starts_);  // Steps now read other buffers than they were planned with.
}

// A chain's time is shared between its steps as the workers' time was.
void Executable::Profile(size_t first, const Workspace& workspace, int threads,
                         std::vector<StepTime>& profile) const {
  const ChainRoutine* chain = chains_[first].get();
  const size_t length = chain == nullptr ? 1 : chain->length();
  std::vector<double> busy(length * threads, std::numeric_limits<float>::min());
  const Stopwatch stopwatch;
  chain == nullptr ? routines_[first].run(workspace) : chain->Run(workspace, busy);
  const double scale = stopwatch.milliseconds() / std::reduce(busy.begin(), busy.end());
  for (size_t i = 0; i < length; ++i) {
    double share = 0;
    for (int worker = 0; worker < threads; ++worker) share += busy[(worker * length) + i];
    const Step& step = plan_.steps[first + i];
    profile.push_back({step.name, chain == nullptr ? routines_[first].description : chain->description(i),
                       step.output.shape(), FlopsOf(step), share * scale,
                       std::string(chain == nullptr ? routines_[first].type : chain->type(i))});
  }
}

void Executable::Run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, ThreadPool& pool,
                     RunMemory& memory, std::vector<StepTime>* profile) const {
  if (memory.size < memory_bytes()) {
    memory = {};
    memory = {.arena = AllocateResident(memory_bytes()), .size = memory_bytes()};
  }
  auto* scratch = static_cast<float*>(memory.arena.get());
  memory.buffers.clear();
  for (const Buffer& buffer : plan_.buffers) {
    memory.buffers.push_back(buffer.kind == Buffer::kArena
                                 ? reinterpret_cast<std::byte*>(scratch + scratch_size_) + buffer.position
                             : buffer.kind == Buffer::kInput  ? Address(inputs[buffer.position])
                             : buffer.kind == Buffer::kOutput ? Address(outputs[buffer.position])
                                                              : Address(buffer.constant));
  }

  Team team(pool);
  const Workspace workspace = {team, memory.buffers, scratch};
  for (size_t i = 0; i < routines_.size(); i += chains_[i] ? chains_[i]->length() : 1) {
    PollInterrupt();
    if (profile != nullptr) {
      Profile(i, workspace, pool.size(), *profile);
    } else if (chains_[i]) {
      chains_[i]->Run(workspace, {});
    } else {
      routines_[i].run(workspace);
    }
  }
}

}  // namespace assay
