#include "plan/memory.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace assay {
namespace {

struct Lifetime {
  Buffer* buffer = nullptr;
  size_t first = SIZE_MAX;  // Times, both included.
  size_t last = 0;
};

std::vector<Lifetime> ArenaLifetimes(Plan& plan, std::span<const size_t> times) {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const size_t time = times.empty() ? step : times[step];
    const auto use = [&](const View& view) {
      Lifetime& lifetime = lifetimes[view.buffer];
      lifetime = {&plan.buffers[view.buffer], std::min(lifetime.first, time), time};
    };
    std::ranges::for_each(plan.steps[step].inputs, use);
    use(plan.steps[step].output);
  }
  std::erase_if(lifetimes, [](const Lifetime& lifetime) {
    return lifetime.buffer == nullptr || lifetime.buffer->kind != Buffer::kArena;
  });
  return lifetimes;
}

}  // namespace

// Largest first, each in the lowest gap that holds it. Low addresses are reused most, and stay cached.
void LayOutArena(Plan& plan, std::span<const size_t> times) {
  plan.arena_bytes = 0;
  std::vector<Lifetime> waiting = ArenaLifetimes(plan, times);
  std::ranges::stable_sort(waiting, std::greater(), [](const Lifetime& one) { return one.buffer->bytes(); });
  const auto position_of = [](const Lifetime& one) { return one.buffer->position; };
  std::vector<Lifetime> placed;  // By position.
  for (const Lifetime& next : waiting) {
    int64_t position = 0;
    for (const Lifetime& other : placed) {
      if (other.last < next.first || other.first > next.last) continue;
      if (position + next.buffer->bytes() <= other.buffer->position) break;
      const int64_t end = other.buffer->position + other.buffer->bytes();
      position = std::max(position, RoundUp(end, kAlignment));
    }
    next.buffer->position = position;
    plan.arena_bytes = std::max(plan.arena_bytes, position + next.buffer->bytes());
    placed.insert(std::ranges::upper_bound(placed, position, {}, position_of), next);
  }
}

}  // namespace assay
