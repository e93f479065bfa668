// From any number of samples to the batch sizes that a program takes.
#pragma once

#include <optional>
#include <span>

#include "engine/signature.h"

namespace assay {

inline constexpr int kLargestBatch = 1 << 16;

// Takes each input's first axis for its batch, if that axis is dynamic.
void FindInputBatchAxes(Signature& signature);
// For a model with no dynamic axis. It has a batch if all inputs agree on their first axis, and unless that
// is 1, all outputs too.
void FindFixedBatch(Signature& signature);

// Checks names and shapes, and converts element types where that loses nothing but float precision.
NamedTensors BindInputs(const Signature& signature, const NamedTensors& given);

// Returns the length of the inputs' batch axis, or 1 if no input has one.
int64_t CountSamples(const Signature& signature, const NamedTensors& inputs);

// Returns the inputs with only those samples, in that order. An input without a batch axis stays as it is.
NamedTensors SelectSamples(const Signature& signature, const NamedTensors& inputs,
                           std::span<const int64_t> rows);

// Returns the inputs' shapes at one batch size.
std::vector<Shape> InputShapes(const Signature& signature, int64_t batch);

// Returns nothing for an output that is the same for every batch, and for a model that has no batch.
std::optional<int> BatchAxisOf(const Signature& signature, const std::string& output);

// Returns `count` samples of each output of one batch. Throws if an output has no row for each sample.
NamedTensors SelectOutputRows(const Signature& signature, NamedTensors outputs, int64_t batch, int64_t first,
                              int64_t count);

// Joins the outputs of several runs along their batch axes.
NamedTensors JoinOutputs(const Signature& signature, std::span<const NamedTensors> runs);

Tensor Concatenate(std::span<const Tensor> parts, int axis);

}  // namespace assay
