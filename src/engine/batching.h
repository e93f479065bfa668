// From any number of samples to the batch sizes that a program takes.
#pragma once

#include <optional>
#include <span>

#include "engine/manifest.h"

namespace assay {

// Checks names and shapes, and converts element types where that loses nothing but float precision.
NamedTensors BindInputs(const Manifest& manifest, const NamedTensors& given);

// The rows of the batched inputs. 1 if there is no such input.
int64_t CountSamples(const Manifest& manifest, const NamedTensors& inputs);

// Those rows of each batched input, in that order, with the other inputs as they are.
NamedTensors SelectSamples(const Manifest& manifest, const NamedTensors& inputs,
                           std::span<const int64_t> rows);

// The inputs' shapes at one batch size.
std::vector<Shape> InputShapes(const Manifest& manifest, int64_t batch);

class Pipeline;

// Splits what is above the profile's maximum, and repeats the last row up to its minimum. The inputs are
// bound.
NamedTensors RunInBatches(const Manifest& manifest, const Pipeline& pipeline, const NamedTensors& inputs,
                          std::vector<StepTime>* steps = nullptr);

// Empty for an output that is the same for every batch, and for a model that has no batch.
std::optional<int> BatchAxisOf(const Manifest& manifest, const std::string& output);

// Those rows of each output of one batch. Throws if an output has no row for each sample.
NamedTensors SelectOutputRows(const Manifest& manifest, NamedTensors outputs, int64_t batch, int64_t first,
                              int64_t count);

Tensor Concatenate(std::span<const Tensor> parts, int axis);

}  // namespace assay
