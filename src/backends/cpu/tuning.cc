#include "backends/cpu/tuning.h"

#include <algorithm>
#include <sstream>

#include "backends/cpu/executable.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/stopwatch.h"

namespace assay {
namespace {

// Returns 0 for a layer that is all FP32, and otherwise a different even number for each mix of types.
size_t TypesOf(const Step& step) {
  const auto& conv = std::get<ConvOp>(step.operation);
  size_t bits = 0;
  for (const bool bit :
       {step.half, conv.quantizes_input, step.output.quant.has_value(), step.inputs.back().quant.has_value(),
        step.inputs[0].quant.has_value(), step.inputs[0].quant && conv.quantized_weights})
    bits = 2 * (bits + (bit ? 1 : 0));
  return bits;
}

std::string KeyOf(const Step& step) {
  const auto& conv = std::get<ConvOp>(step.operation);
  std::string text = assay::Format("{} {} {} {}", ToString(conv.weights.shape()), conv.transposed,
                                   NameOf(conv.epilogue.activation), step.inputs.size() + TypesOf(step));
  for (const View* view : {&step.inputs.front(), &step.output})
    text += ToString(view->shape()) + ToString(view->layout.strides);
  for (const WindowAxis& axis : {conv.window.y, conv.window.x})
    text += assay::Format(" {} {}", axis.stride, axis.dilation);
  return HashOf(text).substr(0, 16);
}

std::string KeyOf(const Plan& plan, const Chain& chain) {
  std::string text;
  for (const Step& step : std::span(plan.steps).subspan(chain.first, chain.end - chain.first))
    text += std::holds_alternative<ConvOp>(step.operation) ? KeyOf(step) : ToString(step.output.shape());
  return HashOf(text).substr(0, 16);
}

// The layers or the chains that share one tuning key, and the candidates that compete for them.
struct Contest {
  std::vector<size_t> steps;
  std::optional<Chain> chain;                // If set, a candidate's `block` is its number of bands.
  std::vector<ConvChoice> candidates;        // The estimate's comes first.
  std::vector<std::vector<double>> timings;  // For each candidate.

  void Rank() {
    constexpr double kMargin = 0.98;
    std::vector<std::pair<double, size_t>> order;
    for (size_t i = 0; i < candidates.size(); ++i)
      order.emplace_back(Percentile(timings[i], 0.5) * (i == 0 ? kMargin : 1), i);
    std::ranges::sort(order);
    const std::vector<ConvChoice> old = candidates;
    for (size_t i = 0; i < order.size(); ++i) candidates[i] = old[order[i].second];
  }
};

class Tuner {
 public:
  Tuner(const Plan& plan, const Machine& machine, ThreadPool& pool, Choices choices)
      : plan_(plan),
        machine_(machine),
        pool_(pool),
        chains_(ProposeChains(plan, machine)),
        settled_(std::move(choices)) {
    for (const Buffer& buffer : plan.buffers) {
      if (buffer.kind != Buffer::kInput && buffer.kind != Buffer::kOutput) continue;
      Tensor& tensor =
          (buffer.kind == Buffer::kInput ? inputs_ : outputs_).emplace_back(buffer.type, Shape{buffer.size});
      std::ranges::fill(tensor.values<float>(), 0.5F);
    }
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      if (!std::holds_alternative<ConvOp>(plan.steps[i].operation)) continue;
      Contest& contest = contests_[KeyOf(plan.steps[i])];
      contest.steps.push_back(i);
      contest.candidates = CandidatesFor(plan.steps[i], machine);
      if (const std::optional<ConvAlgorithm> kept = settled_.KeptFor(plan.steps[i])) {
        std::erase_if(contest.candidates, [&](const ConvChoice& one) { return one.algorithm != *kept; });
        if (contest.candidates.empty()) contest.candidates.push_back({*kept});
      }
    }
    for (const Chain& chain : chains_) settled_.Set(plan, {chain.first, chain.end, 0}, machine);
  }

  // Settles each layer on its best candidate, and makes the chains compete instead.
  void TurnToChains() {
    settled_ = Picking(0);
    contests_.clear();
    best_.clear();
    for (const Chain& chain : chains_) {
      Contest& contest = contests_[KeyOf(plan_, chain)];
      for (size_t i = chain.first; i < chain.end; ++i) contest.steps.push_back(i);
      contest.chain = chain;
      const int fewer = RoundUp(DivideUp(chain.bands, 2), machine_.threads);
      contest.candidates = {
          {.block = chain.bands}, {.block = 0}, {.block = 2 * chain.bands}, {.block = fewer}};
    }
  }

  // Times each contest's best few candidates, and keeps only those.
  void Round(size_t kept, double seconds) {
    constexpr int kMostPasses = 12;
    size_t most = 0;
    for (auto& [key, contest] : contests_) {
      contest.candidates.resize(std::min(kept, contest.candidates.size()));
      most = std::max(most, contest.candidates.size());
    }
    if (most < 2) return;
    std::vector<std::unique_ptr<Executable>> entries;
    for (size_t i = 0; i < most; ++i)
      entries.push_back(std::make_unique<Executable>(plan_, machine_, weights_, Picking(i)));
    if (memory_.size == 0)
      entries[0]->Run(inputs_, outputs_, pool_, memory_, nullptr);  // Touches the memory.

    const Stopwatch stopwatch;
    for (int pass = 1; pass <= kMostPasses; ++pass) {
      for (size_t i = 0; i < most; ++i) Time(*entries[i], i);
      if (stopwatch.milliseconds() / pass * (pass + 1) > 1000 * seconds) break;
    }
    Score();
    for (auto& [key, contest] : contests_) contest.Rank();
  }

  Choices Picking(size_t index) const {
    Choices choices = settled_;
    for (const auto& [key, contest] : contests_) {
      const ConvChoice& candidate = contest.candidates[index % contest.candidates.size()];
      if (contest.chain) {
        choices.Set(plan_, {contest.chain->first, contest.chain->end, candidate.block}, machine_);
      } else {
        choices.Set(plan_.steps[contest.steps[0]], machine_, candidate);
      }
    }
    return choices;
  }

 private:
  void Time(const Executable& entry, size_t index) {
    std::vector<StepTime> times;
    entry.Run(inputs_, outputs_, pool_, memory_, &times);
    best_.resize(times.size(), kInfinity);
    for (size_t step = 0; step < times.size(); ++step) {
      best_[step] = std::min(best_[step], times[step].milliseconds);
    }
    runs_.push_back({index, std::move(times)});
  }

  // Other processes can slow a whole run. Divides that out, by the median ratio of a step's time to its best.
  void Score() {
    for (auto& [key, contest] : contests_) contest.timings.assign(contest.candidates.size(), {});
    for (const auto& [index, times] : runs_) {
      std::vector<double> ratios;
      for (size_t step = 0; step < times.size(); ++step)
        ratios.push_back(times[step].milliseconds / std::max(best_[step], 1e-6));
      const double slowdown = times.size() < kFewSteps ? 1 : Percentile(ratios, 0.5);
      for (auto& [key, contest] : contests_) {
        double sum = 0;
        for (const size_t step : contest.steps) sum += times[step].milliseconds;
        contest.timings[index % contest.candidates.size()].push_back(sum / slowdown);
      }
    }
    runs_.clear();
  }

  static constexpr size_t kFewSteps = 10;

  const Plan& plan_;
  const Machine& machine_;
  ThreadPool& pool_;
  std::vector<Chain> chains_;
  Choices settled_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::map<std::string, Contest> contests_;
  WeightCache weights_;  // A private cache, so that the losing candidates' packed weights are freed.
  RunMemory memory_;
  std::vector<std::pair<size_t, std::vector<StepTime>>> runs_;  // With the candidate that each tried.
  std::vector<double> best_;                                    // For each step.
};

}  // namespace

Choices::Choices(const std::string& text) {
  std::istringstream lines(text);
  std::string key;
  for (int threads = 0, algorithm = 0, share = 0, block = 0;
       lines >> key >> threads >> algorithm >> share >> block;)
    chosen_[key][threads] = {static_cast<ConvAlgorithm>(algorithm), static_cast<Share>(share), block};
}

std::string Choices::Format() const {
  std::string text;
  for (const auto& [key, by_threads] : chosen_) {
    for (const auto& [threads, choice] : by_threads)
      text += assay::Format("{} {} {} {} {}\n", key, threads, static_cast<int>(choice.algorithm),
                            static_cast<int>(choice.share), choice.block);
  }
  return text;
}

std::string LayerKey(const Step& step) {
  const auto& conv = std::get<ConvOp>(step.operation);
  return Format("{} {} {}", step.name, ToString(conv.weights.shape()), conv.quantized_weights.has_value());
}

std::optional<ConvAlgorithm> Choices::KeptFor(const Step& step) const {
  const auto found = kept_.empty() ? kept_.end() : kept_.find(LayerKey(step));
  return found != kept_.end() && CanRun({found->second}, step) ? std::optional(found->second) : std::nullopt;
}

ConvChoice Choices::For(const Step& step, const Machine& machine) const {
  const ConvChoice choice = TunedFor(step, machine);
  const ConvAlgorithm algorithm = KeptFor(step).value_or(choice.algorithm);
  return algorithm == choice.algorithm ? choice : ConvChoice{algorithm};
}

ConvChoice Choices::TunedFor(const Step& step, const Machine& machine) const {
  const auto known = chosen_.find(KeyOf(step));
  if (known == chosen_.end()) return {ChooseAlgorithm(step, machine)};
  const auto same = known->second.find(machine.threads);
  const ConvChoice choice =
      same != known->second.end() ? same->second : ConvChoice{known->second.begin()->second.algorithm};
  return CanRun(choice, step) ? choice : ConvChoice{ChooseAlgorithm(step, machine)};
}

int Choices::BandsFor(const Plan& plan, const Chain& chain, const Machine& machine) const {
  const auto known = chosen_.find(KeyOf(plan, chain));
  const bool is_tuned = known != chosen_.end() && known->second.contains(machine.threads);
  return is_tuned ? known->second.at(machine.threads).block : chain.bands;
}

void Choices::Set(const Plan& plan, const Chain& chain, const Machine& machine) {
  chosen_[KeyOf(plan, chain)][machine.threads] = {.block = chain.bands};
}

void Choices::Set(const Step& step, const Machine& machine, const ConvChoice& choice) {
  chosen_[KeyOf(step)][machine.threads] = choice;
}

void Tune(const Plan& plan, const Machine& machine, ThreadPool& pool, double seconds, Choices& choices) {
  constexpr double kMostFlops = 1.5e12;  // Beyond that, a run for each candidate would take minutes.
  double flops = 0;
  for (const Step& step : plan.steps) flops += FlopsOf(step);
  if (flops > kMostFlops) return;
  Tuner tuner(plan, machine, pool, choices);
  try {
    tuner.Round(SIZE_MAX, seconds / 2);
    tuner.Round(3, seconds / 2);
    tuner.TurnToChains();
    tuner.Round(SIZE_MAX, seconds / 2);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return;  // Made-up inputs can give a gather indices that real ones would not.
  }
  choices = tuner.Picking(0);
}

}  // namespace assay
