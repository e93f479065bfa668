// How each operator becomes steps. plan.cc has the table that picks one.
//
// A lowering defines the node's outputs, or throws kUnsupported with the reason. It must decline any form
// that it does not fully handle: another back end then runs the node.
#pragma once

#include "plan/planner.h"

namespace assay {

using LowerFunction = void(Planner& planner, const Node& node);

// lower_pictures.cc
LowerFunction LowerConv, LowerPool, LowerGridSample;
// Returns the view as [N, C, H, W] with contiguous channels. A 3-D view gets a height of 1.
View AsPicture(Planner& planner, const View& view);

// lower_resize.cc
LowerFunction LowerResize;

// lower_matrices.cc
LowerFunction LowerLinear, LowerMatMul, LowerGemm, LowerAttention;

// lower_elementwise.cc
LowerFunction LowerActivation, LowerIntegerUnary, LowerPredicate, LowerBinary, LowerMod, LowerPow, LowerClip,
    LowerTernary, LowerBatchNorm, LowerCast, LowerQuantize, LowerDequantize, LowerTable;

// lower_reductions.cc
LowerFunction LowerReduce, LowerGlobalPool, LowerSoftmax, LowerLayerNorm, LowerAxisNorm, LowerGroupNorm;

// lower_indexing.cc
LowerFunction LowerGather, LowerGatherElements, LowerGatherNd, LowerTopK, LowerArgMax, LowerCumSum;
// As NumPy's take: the indices' axes replace `axis`.
View Take(Planner& planner, const View& stored, int axis, const View& indices);

// lower_movement.cc
LowerFunction LowerView, LowerConcat, LowerPad, LowerTile, LowerDepthToSpace, LowerSpaceToDepth;

}  // namespace assay
