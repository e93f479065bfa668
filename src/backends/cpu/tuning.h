// Choosing how each convolution runs, and then each chain, by timing.
//
// A layer that is timed alone finds its weights and its input in the cache, as it never will in a real run.
// So the whole plan is run, again and again, with each layer trying another of its candidates each time.
#pragma once

#include <map>
#include <string>

#include "backends/cpu/chain.h"

namespace assay {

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

  void Set(const Step& step, const Machine& machine, const ConvChoice& choice);
  void Set(const Plan& plan, const Chain& chain, const Machine& machine);

 private:
  std::map<std::string, std::map<int, ConvChoice>> chosen_;
};

// Takes about `seconds`, and half as long again for chains, but at least one run for each candidate. A very
// large plan is not tuned.
void Tune(const Plan& plan, const Machine& machine, ThreadPool& pool, double seconds, Choices& choices);

}  // namespace assay
