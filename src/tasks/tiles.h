// Running a picture that is far larger than the network's input, as overlapping tiles.
//
// Tiles alone would cut every object that is larger than their overlap. So for boxes the picture is tiled
// again with tiles twice as large, and so on until one holds it all, and each object is taken from the tiles
// that see it whole. For a mask, each pixel takes its class from the tile whose middle is nearest.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tasks/recipe.h"

namespace assay {

using RunTiles = std::function<std::vector<Result>(std::span<const PictureView>, const RunOptions&)>;

// `options` must have a tiling. `run` gets up to `batch` tiles at a time, and options without one. Throws for
// a task that has neither boxes nor a mask.
std::vector<Result> RunInTiles(const Recipe& bound, std::span<const PictureView> pictures,
                               const RunOptions& options, int batch, const RunTiles& run);

}  // namespace assay
