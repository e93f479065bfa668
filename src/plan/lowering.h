// How each operator becomes steps. plan.cc has the table that picks one.
//
// A lowering defines the node's outputs, or throws kUnsupported with the reason. It must decline any form
// that it does not fully handle: another back end then runs the node.
#pragma once

#include "plan/planner.h"

namespace assay {

using LowerFunction = void(Planner& planner, const Node& node);

// lower_pictures.cc
LowerFunction LowerConv, LowerPool;
// Returns the view as [N, C, H, W] with contiguous channels. A 3-D view gets a height of 1.
View AsPicture(Planner& planner, const View& view);

// lower_resize.cc
LowerFunction LowerResize;

// lower_matrices.cc
LowerFunction LowerLinear, LowerMatMul, LowerGemm;

// lower_elementwise.cc
LowerFunction LowerActivation, LowerBinary, LowerPow, LowerBatchNorm, LowerCast, LowerQuantize,
    LowerDequantize;

// lower_reductions.cc
LowerFunction LowerReduce, LowerGlobalPool, LowerSoftmax, LowerLayerNorm, LowerInstanceNorm;

// lower_movement.cc
LowerFunction LowerView, LowerGather, LowerConcat, LowerPad, LowerTile, LowerDepthToSpace, LowerSpaceToDepth;

}  // namespace assay
