// Which tensors stay in 8 bits between convolutions, and with what range.
//
// The tensors that a split, a max pool or a resize joins hold the same numbers, and form a group with one
// range, so that those nodes only move bytes. So do a Concat and its parts, unless that would coarsen one too
// much. A group is stored in 8 bits if an INT8 convolution reads it, and nothing reads it that wants floats,
// such as a norm, a box decoder or a layer that was kept in FP32 for accuracy.
#pragma once

#include "passes/quantization.h"

namespace assay {

// Returns the tensors whose ranges StoreBetweenLayers may need, for these layers or any fewer.
std::set<std::string> TensorsToCalibrate(const Graph& fixed, const Quantization& quantization);

// Sets `tensors`, and widens their ranges to their groups'. `fast_floats` are the layers that are in FP32
// only for speed.
void StoreBetweenLayers(const Graph& fixed, const std::set<std::string>& fast_floats,
                        Quantization& quantization);

}  // namespace assay
