// Choosing how each convolution runs, by timing.
//
// A layer that is timed alone finds its weights and its input in the cache, as it never will in a real run.
// So the whole plan is run, again and again, with each layer trying another of its candidates each time.
#pragma once

#include <map>
#include <string>

#include "backends/cpu/conv.h"

namespace assay {

// By a layer's shapes and the number of threads, so equal layers share their timings and their choice.
class Choices {
 public:
  Choices() = default;
  // Lines that make no sense are ignored.
  explicit Choices(const std::string& text);
  std::string Format() const;

  // What was timed, if that fits. For other threads, only its algorithm. Otherwise, by estimate.
  ConvChoice For(const Step& step, const Machine& machine) const;
  void Set(const Step& step, const Machine& machine, const ConvChoice& choice);

 private:
  std::map<std::string, std::map<int, ConvChoice>> chosen_;
};

// Takes about that long, but at least one run for each candidate. A very heavy plan is left to estimates.
void Tune(const Plan& plan, const Machine& machine, ThreadPool& pool, double seconds, Choices& choices);

}  // namespace assay
