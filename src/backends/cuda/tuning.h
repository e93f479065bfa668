// How each convolution is run: chosen once, shared by equal layers and by sessions, and kept in the engine.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace assay::cuda {

// Engines store these numbers, so a new form goes before kCount.
enum class ConvForm : uint8_t {
  kFusedOnViews,   // cuDNN, with the epilogue, on slices of larger tensors where they lie.
  kFusedOnCopies,  // The same on dense copies of them.
  kPlainOnViews,   // cuDNN's convolution alone, and then our epilogue.
  kPlainOnCopies,
  kTensorCoreKernel,  // Ours.
  kDirectKernel,      // Ours, with a thread for each output element.
  kCount,
};

struct ConvChoice {
  ConvForm form = ConvForm::kDirectKernel;
  std::string note;  // cuDNN's engine, or why none was taken.
  std::string plan;  // LibraryCall::serialized.
};

// Keyed by ConvLayer::Key.
using ConvChoices = std::map<std::string, ConvChoice>;

std::string Serialize(const ConvChoices& choices);
// Stops at the first invalid entry, since a cache may be damaged or from another version.
ConvChoices ParseChoices(const std::string& bytes);

// How much tuning a layer gets if it has no stored choice.
struct Effort {
  bool times = false;     // Otherwise the first candidate that gives the right answer is taken.
  int most_compiled = 0;  // The most cuDNN engines to compile at run time.
};

}  // namespace assay::cuda
