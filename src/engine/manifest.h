// What an engine file says about itself.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "assay/engine.h"
#include "backends/precompiled.h"
#include "engine/probe.h"
#include "passes/quantization.h"

namespace assay {

// The newest that this release reads. docs/engine-format.md says what each adds.
inline constexpr int kEngineFormat = 2;

// Inputs and the reference's outputs, with how closely an engine that passed the gate matches them.
struct Example {
  NamedTensors inputs;
  NamedTensors outputs;
  std::map<std::string, double> limits;  // On each output's Discrepancy.
  double result_limit = 0;               // On the ResultDistance, where the recipe decodes results.
};

struct Manifest {
  EngineInfo info;
  // The inputs whose first axis is the batch. Any other is given whole to every run.
  std::set<std::string> batched;
  // The outputs that have the batch on another axis than the first, or at -1 on none, being constant.
  std::map<std::string, int> batch_axes;
  // False if the model's rows affect each other, so that running them apart would change the answer.
  bool may_split = true;
  bool splits_frames = false;        // The gate has shown that a FrameSplit gives the same actions.
  std::set<std::string> half_nodes;  // As HalfChoice has them.
  std::map<std::string, std::vector<std::string>> float_nodes;
  Quantization quantization;
  std::shared_ptr<const Precompiled> precompiled;  // For the first stage. The JSON has all but its file.
  int64_t workspace = 0;
  // What back ends made to compile faster next time, by a hash of all that it depends on. The JSON has only
  // the keys.
  std::map<std::string, std::string> caches;
  std::vector<std::string> external_data;  // The names of the model's weight files.
  std::vector<Example> examples;
  std::vector<Probe> probes;
  std::string build_hash;  // Of all that the build depended on.
};

// The oldest format that describes the engine, so that older releases read all that they can run.
int OldestFormatFor(const Manifest& manifest);

// As JSON. It has only the types and shapes of the examples' tensors, so parsing leaves them without data.
std::string FormatManifest(const Manifest& manifest);
Manifest ParseManifest(std::string_view text);

}  // namespace assay
