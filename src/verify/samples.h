// The data that the gate runs on.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "verify/bound_model.h"
#include "verify/finding.h"

namespace assay {

// What one run of the reference takes: a single sample, unless the model fixes a larger batch.
struct Sample {
  std::string name;  // A file's name, or "sample 3".
  NamedTensors inputs;
  NamedTensors answers;  // What the source framework gave, where that was recorded.
  // Where the model's only input was made from pictures: their files, and what the training code made of
  // them.
  std::vector<std::filesystem::path> pictures;
  std::optional<Tensor> recorded_input;
};

class EpisodeInputs;

struct Samples {
  std::vector<Sample> items;
  bool generated = false;
  std::filesystem::path folder;               // Or the data set's file. It may have labels too.
  std::vector<std::string> generated_inputs;  // A policy's inputs that a folder of frames has no values for.
  std::string unread_table;  // Why the actions.csv with those frames could not be used, if there is one.
  std::shared_ptr<const EpisodeInputs> episodes;  // If the samples are steps of recorded episodes.
  std::filesystem::path arrays;                   // If they are the rows of an .npz file.

  // "8 generated samples"
  std::string Describe(size_t count) const;
};

// From a folder of pictures, a data set's data.yaml or COCO file, one picture or an .npz, or generated if the
// path is empty. A heavy model gets fewer, spread evenly over those given, so that the gate takes seconds.
//
// A folder may also hold samples.npz, with a row for each picture, in order: what the training code made of
// it, under the input's name, and the source framework's answers. A policy's history comes from the
// actions.csv with its frames, if there is one that fits them.
Samples LoadSamples(const BoundModel& model, const std::filesystem::path& path);

// Returns how many runs of the model the gate can afford for one purpose, from 2 to `most`.
int64_t AffordableRuns(const Graph& graph, int64_t most = 32);

// The same data for calibration, which takes far more of it, and so prepares one run's inputs at a time.
struct SampleSource {
  int64_t count = 0;
  std::function<NamedTensors(int64_t)> read;
  bool generated = false;
  // Where a policy's samples are frames: what its history came from, or a failure for inputs that are made
  // up.
  Findings findings;
};

// Takes at most `most` runs; or, for 0, as many as take about a minute.
SampleSource OpenSamples(const BoundModel& model, const std::filesystem::path& path, int64_t most = 0);

// Returns the sample's pictures, prepared by another recipe.
Tensor PrepareAgain(const BoundModel& model, const Sample& sample, const PictureRecipe& recipe);

// Returns a hash that changes whenever the samples or their labels do.
std::string HashOfSamples(const BoundModel& model, const std::filesystem::path& path);

}  // namespace assay
