// What an engine file says about itself. manifest.cc writes out its keys, and docs/engine-format.md explains
// them.
#pragma once

#include <optional>
#include <string_view>

#include "engine/pipeline_spec.h"
#include "engine/probe.h"

namespace assay {

// The newest format that this release reads. Raise it whenever an older release would misread or refuse an
// engine.
inline constexpr int kEngineFormat = 4;

// Inputs and the reference's outputs, with how closely an engine that passed the gate matches them.
struct Example {
  NamedTensors inputs;
  NamedTensors outputs;
  std::map<std::string, double> limits;  // On each output's Discrepancy.
  double result_limit = 0;               // On the ResultDistance, where the recipe decodes results.
};

// What is replayed when an engine is loaded on a target that its verdict does not cover.
struct Recording {
  std::vector<Example> examples;
  std::vector<Probe> probes;
};

struct Manifest {
  int format = 0;
  std::string version;
  std::string model;                       // The model's file name.
  std::vector<std::string> external_data;  // The names of its weight files.
  std::string backend;
  std::string backend_reason;
  PipelineSpec pipeline;
  std::string recipe;  // As TOML. Empty if there is none.
  // Whether a count of samples outside the batch profile may be split or padded, which is right only if the
  // samples of a batch do not affect each other.
  bool may_split = true;
  bool splits_frames = false;  // The gate has shown that a FrameSplit gives the same actions.
  Verdict verdict;
  Recording recording;
  std::string build_hash;  // Of all that the build depended on.
  // In an engine of several input sizes, all of the above is for one of them. See engine/sizes.h.
  std::optional<Size> size;
  std::vector<Manifest> other_sizes;  // Only the first size lists the others.
  std::optional<std::string>
      lowered_hash;  // Of the lowered model, if the file has one. See engine/lowered_model.h.
};

// Returns the manifest and its other sizes.
template <typename MaybeConstManifest>
std::vector<MaybeConstManifest*> EachSizeOf(MaybeConstManifest& manifest) {
  std::vector<MaybeConstManifest*> sizes = {&manifest};
  for (MaybeConstManifest& other : manifest.other_sizes) sizes.push_back(&other);
  return sizes;
}

// Returns the public view of it. Throws if the recipe is not valid.
EngineInfo InfoOf(const Manifest& manifest);

// Returns the oldest format that describes the engine, so that older releases read all that they can run.
int OldestFormatFor(const Manifest& manifest);

// As JSON. The examples' values, the caches and a precompiled program are separate members of the engine
// file, so parsing leaves them empty.
std::string FormatManifest(const Manifest& manifest);
Manifest ParseManifest(std::string_view text);

}  // namespace assay
