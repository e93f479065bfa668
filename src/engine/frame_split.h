// A policy as an encoder for each camera, which sees only the newest frame, and a head that sees what they
// made of the whole window.
#pragma once

#include <memory>

#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

class FrameSplit {
 public:
  struct Encoder {
    std::unique_ptr<Pipeline> pipeline;
    // For each of its outputs, the head's inputs that take it, oldest first. One may take several frames.
    std::vector<std::vector<std::string>> places;
  };

  // Returns null unless the graph encodes some camera's frames independently, and the spec's stages are on
  // the CPU.
  static std::unique_ptr<FrameSplit> Find(const Graph& graph, const PipelineSpec& spec, const Recipe& recipe,
                                          const PipelineOptions& options);

  // Returns the action for one sample of the whole graph's inputs, computed by the encoders and the head.
  NamedTensors Run(const Recipe& recipe, const NamedTensors& inputs) const;

  std::map<std::string, std::string> Caches() const;

  std::map<std::string, Encoder> encoders;  // By camera.
  std::unique_ptr<Pipeline> head;
};

// Returns the inputs' values, cut into parts of `size` values.
std::vector<std::span<float>> PlacesIn(TensorBinding& binding, const std::vector<std::string>& inputs,
                                       size_t size);

}  // namespace assay
