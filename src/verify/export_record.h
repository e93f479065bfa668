// What `assay export` leaves in a model's metadata, so that PyTorch's answers travel with the file.
// docs/export.md gives the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "assay/picture.h"
#include "graph/graph.h"

namespace assay {

inline constexpr const char* kRecordKey = "assay.record";
inline constexpr const char* kWeightsKey = "assay.weights";

// A picture, and what the training code made of it: one frame, with its channels first or last.
struct TransformExample {
  std::string name;
  Picture picture;
  Tensor prepared;
};

struct RecordedRun {
  NamedTensors inputs;  // A batch of any size.
  NamedTensors answers;
};

struct ExportRecord {
  std::vector<RecordedRun> runs;
  std::vector<TransformExample> transforms;
  bool is_fresh = false;  // The export is being checked now, so nobody has had a chance to change the file.
};

// From the arrays of its .npz.
ExportRecord ParseExportRecord(const NamedTensors& arrays);

// A line for each node that has weights: their hash, and the node's output.
std::string HashWeights(const Graph& graph);
// Each node whose weights are not those that were hashed, as a phrase.
std::vector<std::string> ChangedWeights(const Graph& graph, const std::string& hashes);

}  // namespace assay
