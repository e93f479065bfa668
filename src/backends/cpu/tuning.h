// Choosing how each convolution runs, and then each chain, by timing.
//
// A layer that is timed alone finds its weights and its input in the cache, as it never will in a real run.
// So the whole plan is run, again and again, with each layer trying another of its candidates each time.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "backends/cpu/chain.h"

namespace assay {

// By a key that is the same for a layer at every input size.
using LayerAlgorithms = std::map<std::string, ConvAlgorithm>;
std::string LayerKey(const Step& step);

// Tuning results, keyed by a layer's shapes and the thread count, so equal layers share one choice.
class Choices {
 public:
  Choices() = default;
  // Parses the result of Format. Invalid entries are ignored.
  explicit Choices(const std::string& text);
  std::string Format() const;

  // Returns the tuned choice; its algorithm alone if it was tuned for other threads; or else an estimate.
  ConvChoice For(const Step& step, const Machine& machine) const;
  // Returns the tuned number of bands, or else the proposed one.
  int BandsFor(const Plan& plan, const Chain& chain, const Machine& machine) const;

  // Makes those layers keep their algorithms, where they can. Only their schedules are then tuned.
  void Keep(LayerAlgorithms algorithms) { kept_ = std::move(algorithms); }
  std::optional<ConvAlgorithm> KeptFor(const Step& step) const;

  void Set(const Step& step, const Machine& machine, const ConvChoice& choice);
  void Set(const Plan& plan, const Chain& chain, const Machine& machine);

 private:
  ConvChoice TunedFor(const Step& step, const Machine& machine) const;

  LayerAlgorithms kept_;
  std::map<std::string, std::map<int, ConvChoice>> chosen_;
};

// Takes about `seconds`, and half as long again for chains, but at least one run for each candidate. A very
// large plan is not tuned.
void Tune(const Plan& plan, const Machine& machine, ThreadPool& pool, double seconds, Choices& choices);

}  // namespace assay
