// Which steps to chain, by a rough count of cycles. Tuning then times each chain against its steps alone.
#include <algorithm>
#include <numeric>

#include "backends/cpu/chain.h"
#include "kernels/winograd.h"

namespace assay {
namespace {

constexpr size_t kLongestChain = 8;
constexpr double kFlopsPerCycleAndLane = 3;
constexpr double kCyclesPerResultVector = 10;  // For a store and an activation.
constexpr double kCyclesPerPiece = 1500;
constexpr double kFarBytesPerCycle = 6;

// What the estimate needs to know of a step.
struct Costs {
  int tile_size = 1;
  double weight_bytes = 0;
  double cycles = 0;
};

double BytesIn(const Shape& shape, int64_t element_bytes) {
  return static_cast<double>(ElementCount(shape) * element_bytes);
}

Costs CostsOf(const Step& step, const Machine& machine) {
  const double lanes = machine.unit.lanes;
  Costs costs = {.cycles =
                     static_cast<double>(ElementCount(step.output.shape())) / lanes * kCyclesPerResultVector};
  const auto* conv = std::get_if<ConvOp>(&step.operation);
  if (conv == nullptr) return costs;
  const ConvAlgorithm algorithm = ChooseAlgorithm(step, machine);
  costs.tile_size = TileSizeOf(algorithm);
  const double growth =
      costs.tile_size == 1 ? 1 : WinogradPlanes(costs.tile_size, conv->window.x.stride) / 9.0;
  costs.weight_bytes = BytesIn(conv->weights.shape(), IsInt8(algorithm) ? 1 : sizeof(float)) * growth;
  costs.cycles +=
      FlopsOf(step) * growth / (costs.tile_size * costs.tile_size) / (lanes * kFlopsPerCycleAndLane);
  return costs;
}

struct Proposal {
  int bands = 0;
  double saving = 0;  // Cycles, of all threads together.
};

class ChainEstimate {
 public:
  ChainEstimate(std::span<const Step> steps, std::span<const Costs> costs, std::span<const int> uses,
                const Machine& machine)
      : steps_(steps),
        costs_(costs),
        uses_(uses),
        threads_(machine.threads),
        rows_(steps, TileSizes(costs), uses) {}

  // Takes the fewest bands that fit the cache, and that the threads can share evenly.
  Proposal Best() const {
    if (!rows_.private_row_sizes().contains(steps_[0].output.buffer)) return {};
    const Shape& last = steps_.back().output.shape();
    const auto stride = static_cast<int>(threads_ / std::gcd<int64_t>(threads_, last[0]));
    for (int bands = stride; bands <= last[2]; bands += stride * (1 + (bands / stride / 8))) {
      const std::optional<ChainRows::Band> middle = rows_.BandOf(bands / 2, bands);
      if (!middle) return {};
      if (CachedBytes(*middle) > static_cast<double>(NearCacheBytes())) continue;
      return rows_.Allows(bands) ? Proposal{bands, SavedCycles() - AddedCycles(bands)} : Proposal{};
    }
    return {};
  }

 private:
  static std::vector<int> TileSizes(std::span<const Costs> costs) {
    std::vector<int> sizes(costs.size());
    std::ranges::transform(costs, sizes.begin(), &Costs::tile_size);
    return sizes;
  }

  static double BytesOfRows(const View& view, Rows rows) {
    return BytesIn({view.shape()[1], rows.count(), view.shape()[3]}, view.element_bytes());
  }

  // What a band reads from outside the chain passes through the cache too.
  double CachedBytes(const ChainRows::Band& band) const {
    double bytes = BytesOfRows(steps_[0].inputs[0], ChainRows::RowsRead(steps_[0], 0, band.written[0]));
    for (size_t i = 0; i < steps_.size(); ++i)
      bytes += costs_[i].weight_bytes + BytesOfRows(steps_[i].output, band.written[i]);
    return bytes;
  }

  // Without the chain, the larger a tensor is, the less of it is still in the threads' caches when it is
  // used.
  double SavedCycles() const {
    double cycles = 0;
    for (const Step& step : steps_) {
      if (!rows_.private_row_sizes().contains(step.output.buffer)) continue;
      const double bytes = BytesIn(step.output.shape(), step.output.element_bytes());
      const double missing = std::min(1.0, bytes / static_cast<double>(threads_ * NearCacheBytes()));
      cycles += bytes * missing * std::min(uses_[step.output.buffer], 3) / kFarBytesPerCycle;
    }
    return cycles;
  }

  double AddedCycles(int bands) const {
    std::vector<int64_t> computed(steps_.size());
    for (int index = 0; index < bands; ++index) {
      const ChainRows::Band band = rows_.BandOf(index, bands).value();
      for (size_t i = 0; i < steps_.size(); ++i) computed[i] += band.written[i].count();
    }
    double cycles = 0;
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Shape& shape = steps_[i].output.shape();
      cycles +=
          costs_[i].cycles * static_cast<double>(computed[i] - shape[2]) / static_cast<double>(shape[2]);
      cycles += kCyclesPerPiece * static_cast<double>(bands * shape[0]);
      cycles +=
          costs_[i].weight_bytes * (threads_ - 1) / kFarBytesPerCycle;  // Every thread fetches them all.
    }
    return cycles;
  }

  std::span<const Step> steps_;
  std::span<const Costs> costs_;
  std::span<const int> uses_;
  int threads_;
  ChainRows rows_;
};

}  // namespace

// Dynamic programming: best[i] is the most that the steps before i can save, with the last chain that does
// so.
std::vector<Chain> ProposeChains(const Plan& plan, const Machine& machine) {
  const std::vector<int> uses = CountBufferUses(plan);
  std::vector<std::pair<double, Chain>> best(plan.steps.size() + 1);
  std::vector<Step> steps;  // The latest ones that can be chained.
  std::vector<Costs> costs;
  for (size_t end = 1; end <= plan.steps.size(); ++end) {
    best[end] = best[end - 1];
    std::optional<Step> step = StepByRows(plan.steps[end - 1]);
    if (!step) {
      steps.clear();
      costs.clear();
      continue;
    }
    costs.push_back(CostsOf(*step, machine));
    steps.push_back(std::move(*step));
    double weight_bytes = costs.back().weight_bytes;
    for (size_t length = 2; length <= std::min(steps.size(), kLongestChain); ++length) {
      weight_bytes += costs[costs.size() - length].weight_bytes;
      if (weight_bytes > static_cast<double>(NearCacheBytes()) * 0.7) break;
      const auto [bands, saving] =
          ChainEstimate(std::span(steps).last(length), std::span(costs).last(length), uses, machine).Best();
      const double total = best[end - length].first + saving;
      if (saving > 0 && total > best[end].first) best[end] = {total, {end - length, end, bands}};
    }
  }
  std::vector<Chain> chains;
  for (Chain chain = best.back().second; chain.bands > 0; chain = best[chain.first].second)
    chains.push_back(chain);
  std::ranges::reverse(chains);
  return chains;
}

}  // namespace assay
