#include "passes/passes.h"

namespace assay {

void Simplify(Graph& graph) {
  ComputeInFloat(graph);
  DropUnreadOutputs(graph);
  RemoveNoOps(graph);
  CanonicalizeLayers(graph);
  RecognizeActivations(graph);
  FoldPadding(graph);
  FuseQuantization(graph);
  FoldAffine(graph);
  FuseEpilogues(graph);
}

}  // namespace assay
