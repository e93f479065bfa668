// The data that the gate runs on.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "verify/subject.h"

namespace assay {

// What one run of the reference takes: a single sample, unless the model fixes a larger batch.
struct Sample {
  std::string name;  // A file's name, or "sample 3".
  NamedTensors inputs;
  NamedTensors answers;  // What the source framework gave, where that was recorded.
};

struct Samples {
  std::vector<Sample> items;
  bool generated = false;

  // "8 generated samples"
  std::string Describe() const;
};

// From a folder of pictures, one picture or an .npz, or generated if the path is empty. A heavy model
// gets fewer, spread evenly over those given, so that the gate takes seconds.
Samples LoadSamples(const Subject& subject, const std::filesystem::path& path);

// Changes whenever the content does.
std::string HashOfSamples(const std::filesystem::path& path);

}  // namespace assay
