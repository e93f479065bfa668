// From a network's outputs to a result, for any task.
#pragma once

#include <optional>
#include <string>

#include "base/picture_work.h"
#include "tasks/recipe.h"

namespace assay {

// Throws if an option is out of its range.
void ValidateOptions(const RunOptions& options);

// `outputs` hold one sample, of any element type. A NaN or an infinity in an output that is decoded
// is an error, never an empty result. A `tensor` result holds `outputs` as they are, sharing memory.
Result DecodeResult(const Recipe& bound, const NamedTensors& outputs, const Transform& transform,
                    const RunOptions& options);

// Returns the output with the batch as its first axis, which the model may have squeezed away.
Tensor WithBatchAxis(const OutputRecipe& output, const Tensor& tensor);

// Returns the message for an output that holds a NaN or an infinity.
std::string NotFinite(std::string_view output);

// Returns what is wrong, if the values contradict the recipe in a way that no healthy model's would.
// `outputs` may hold any number of samples.
std::optional<std::string> CheckOutputValues(const Recipe& bound, const NamedTensors& outputs);

// Describes, for a GPU to do, how to prepare the picture and, if the task has a way, how to shrink the output
// before it is downloaded. Sets `transform` as PreparePicture would return it.
PictureWork DescribeWork(const Recipe& bound, std::span<const TensorInfo> outputs, PictureView picture,
                         const RunOptions& options, Transform& transform);

// Decodes what `work.reduction` gave.
Result DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                     const Transform& transform, const RunOptions& options);

}  // namespace assay
