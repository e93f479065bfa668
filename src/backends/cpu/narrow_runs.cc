#include "backends/cpu/narrow_runs.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "base/operations.h"
#include "kernels/multiply_int8.h"

namespace assay {
namespace {

// What a word takes of a run's 16-bit sums, or the words of a run together: for each pair of weights, the sum
// of the positive ones, and then of the negative ones' magnitudes. Widths are multiples of 4 columns, so the
// loops go by blocks of a fixed size, which the compiler vectorises.
constexpr size_t kLoadBlock = 16;
using Load = std::span<int16_t>;

bool FitTogether(Load a, Load b) {
  for (size_t first = 0; first < a.size(); first += kLoadBlock) {
    int16_t most = 0;
    for (size_t i = 0; i < kLoadBlock; ++i)
      most = std::max(most, static_cast<int16_t>(a[first + i] + b[first + i]));
    if (most > kNarrowSum) return false;
  }
  return true;
}

// Four neighbouring inputs' weights, for each column.
struct WeightWord {
  std::span<int16_t> weights;
  Load load;
  int32_t offset = 0;

  // Sets the load, and returns whether any weight is left.
  bool Weigh() const {
    int any = 0;
    for (size_t i = 0; i < weights.size(); i += 2) {
      const int positive = std::max<int>(weights[i], 0) + std::max<int>(weights[i + 1], 0);
      load[i] = static_cast<int16_t>(positive);
      load[i + 1] = static_cast<int16_t>(positive - weights[i] - weights[i + 1]);
      any |= weights[i] | weights[i + 1];
    }
    return any != 0;
  }

  // Moves as much of the weights as the run has room for.
  void MoveInto(Load run, std::byte* to) const {
    for (size_t i = 0; i < weights.size(); ++i) {
      int16_t& positive = run[i & ~size_t{1}];
      int16_t& negative = run[i | 1];
      const int addend =
          std::clamp<int>(weights[i], negative - kNarrowSum, std::min(kNarrowSum - positive, INT8_MAX));
      positive = static_cast<int16_t>(positive + std::max(addend, 0));
      negative = static_cast<int16_t>(negative - std::min(addend, 0));
      weights[i] = static_cast<int16_t>(weights[i] - addend);
      to[i] = static_cast<std::byte>(addend);
    }
  }
};

}  // namespace

int BestRunWords(std::span<const int16_t> weights, int64_t width) {
  // The time for a word, by the length of the runs, as measured on Zen 3.
  constexpr std::array<double, kMostRunWords + 1> kTimes = {0, 0, 1, 0.92, 0.855};
  std::pair<double, int> best = {kInfinity, 0};
  std::vector<std::byte> unused;
  for (int words = 2; words <= kMostRunWords; ++words) {
    // Sums in memory take about a word's time to set up.
    const auto count =
        static_cast<double>(PackNarrowRuns(weights, width, words, unused).size() + (words > 2 ? 1 : 0));
    best = std::min(best, {kTimes[words] * count, words});
  }
  return best.second;
}

std::vector<int32_t> PackNarrowRuns(std::span<const int16_t> weights, int64_t width, int run_words,
                                    std::vector<std::byte>& packed) {
  constexpr int64_t kMostTried = 48;  // So a row is still read nearly in order.
  const int64_t depth = std::ssize(weights) / width;
  const int64_t size = 4 * width;
  std::vector<int16_t> memory(2 * depth * width);
  std::deque<WeightWord> waiting;
  for (int32_t offset = 0; offset < depth; offset += 4) {
    const std::span<int16_t> own = std::span(memory).subspan(2 * width * offset, 2 * size);
    const WeightWord word = {own.first(size), own.last(size), offset};
    for (int64_t column = 0; column < width; ++column)
      std::memcpy(&own[4 * column], &weights[(column * depth) + offset], 4 * sizeof(int16_t));
    if (word.Weigh()) waiting.push_back(word);
  }
  std::vector<int32_t> offsets;
  std::vector<int16_t> run(size);
  while (!waiting.empty() || offsets.empty() || offsets.size() % run_words != 0) {
    const bool starts_run = offsets.size() % run_words == 0;
    if (starts_run) std::ranges::fill(run, 0);
    packed.resize(packed.size() + size);
    if (waiting.empty()) {
      offsets.push_back(0);
      continue;
    }
    const auto end = waiting.begin() + (starts_run ? 0 : std::min(kMostTried, std::ssize(waiting)));
    auto taken =
        std::find_if(waiting.begin(), end, [&](const WeightWord& one) { return FitTogether(run, one.load); });
    if (taken == end) taken = waiting.begin();
    const WeightWord word = *taken;
    waiting.erase(taken);
    word.MoveInto(run, &packed[packed.size() - size]);
    offsets.push_back(word.offset);
    // What is left is small. It waits at the back, for a run that nothing else fits.
    if (word.Weigh()) waiting.insert(waiting.begin() + std::min(kMostTried - 1, std::ssize(waiting)), word);
  }
  return offsets;
}

}  // namespace assay
