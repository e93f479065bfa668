// An engine of several input sizes. Each size has a Manifest of its own, as if it were an engine by itself.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/manifest.h"
#include "engine/pipeline.h"
#include "preprocess/picture_recipe.h"

namespace assay {

// "384x640"
std::string SizeText(Size size);

// Returns a manifest for each size, in the order in which the sizes were given. JoinSizes undoes that.
std::vector<Manifest> SplitSizes(Manifest manifest);
Manifest JoinSizes(std::vector<Manifest> sizes);

// Returns one verdict, in which each check has its worst status at any size, and says what it found at each.
Verdict JointVerdict(const Manifest& manifest);

// Returns the order in which to compile the sizes. The largest costs most time, so its choice of back end and
// of algorithms comes first, and the others follow it.
std::vector<size_t> LargestFirst(std::span<const Size> sizes);

// Returns the options to compile all the sizes with, so that they share threads, weights and arenas.
PipelineOptions SharedBetweenSizes(int threads);

// Returns the index of the size that the picture fills most of, and of those the first; 0 if there are none.
// Every fit but kFitHeight is judged as a letterbox, so a picture is also stretched or cropped least.
size_t ChooseSize(std::span<const SizeInfo> sizes, Size picture, Fit fit);

// Returns the index of the size whose shapes the tensors have, or 0 if they are wrong in some other way than
// their size. Throws, listing the sizes, if that is what is wrong.
size_t FindSize(std::span<const SizeInfo> sizes, const NamedTensors& inputs);

// Whether each of the tensors that is named as an input has its shape, for any number of samples.
bool HaveShapesOf(std::span<const TensorInfo> inputs, const NamedTensors& tensors);

}  // namespace assay
