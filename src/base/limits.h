// Limits on what a file may ask for. They lie above what real models and data need, and are checked before
// the memory or the time is spent. docs/limits.md lists them.
#pragma once

#include <cstdint>

namespace assay {

// The largest camera sensors stay just below this.
inline constexpr int64_t kMostPixels = 201'000'000;

// Of one picture. The largest makes about 7000 tiles of 224 pixels.
inline constexpr uint64_t kMostTiles = 20'000;

// Of a progressive JPEG. Encoders write about ten, and each is a pass over the whole picture.
inline constexpr int kMostJpegScans = 100;

inline constexpr int64_t kMostTensorElements = int64_t{1} << 32;
// The most elements that constant folding may add to a model's weights, in total.
inline constexpr int64_t kMostComputedElements = int64_t{1} << 26;
// In a model, after its functions are inlined.
inline constexpr int64_t kMostNodes = 200'000;

// A model's names, attributes, dimensions and so on. An exporter writes about 40 for a node.
inline constexpr int64_t kMostModelParts = 40 * kMostNodes;

// In a manifest, a HAR's list of layers, or a plan's header. A node has a few.
inline constexpr int64_t kMostJsonValues = 10 * kMostNodes;

// Of a data.yaml. One that names 21,000 classes has under 1 MiB.
inline constexpr uint64_t kMostYamlBytes = uint64_t{2} << 20U;

// Of JSON, of TOML's keys, and of ONNX's functions.
inline constexpr int kDeepestNesting = 64;

// An archive, or weights that share their external data, may unpack to the larger of these two.
inline constexpr uint64_t kUnpackedBytesAlwaysAllowed = uint64_t{1} << 30;
inline constexpr uint64_t kMostUnpackingRatio = 100;

constexpr uint64_t MostUnpackedBytes(uint64_t packed) {
  const uint64_t scaled = packed * kMostUnpackingRatio;
  return scaled > kUnpackedBytesAlwaysAllowed ? scaled : kUnpackedBytesAlwaysAllowed;
}

}  // namespace assay
