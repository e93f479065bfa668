// A policy as an encoder for each camera, which sees only the newest frame, and a head that sees what they
// made of the whole window.
#pragma once

#include <memory>

#include "engine/pipeline.h"
#include "tasks/recipe.h"

namespace assay {

class FrameSplit {
 public:
  struct Piece {
    Manifest manifest;
    std::unique_ptr<Pipeline> pipeline;
  };
  struct Encoder {
    Piece piece;
    // For each of its outputs, the head's inputs that take it, oldest first. One may take several frames.
    std::vector<std::vector<std::string>> places;
  };

  // Null unless the graph treats some camera's frames apart, and the manifest's stages are on the CPU.
  static std::unique_ptr<FrameSplit> Find(const Graph& graph, const Manifest& manifest, const Recipe& recipe,
                                          const PipelineOptions& options);

  // What the whole graph would give for one sample, by way of the pieces.
  NamedTensors Run(const Recipe& recipe, const NamedTensors& inputs) const;

  std::map<std::string, std::string> Caches() const;

  std::map<std::string, Encoder> encoders;  // By camera.
  Piece head;
};

// The inputs cut into parts of `size` values.
std::vector<std::span<float>> PlacesIn(Pipeline::Binding& binding, const std::vector<std::string>& inputs,
                                       size_t size);

}  // namespace assay
