#include "passes/passes.h"

namespace assay {

void Simplify(Graph& graph) {
  ComputeInFloat(graph);
  DropUnreadOutputs(graph);
  ExpandOperators(graph);
  RemoveNoOps(graph);
  NestConcats(graph);
  CanonicalizeLayers(graph);
  RecognizeActivations(graph);
  RecognizeNorms(graph);
  FoldPadding(graph);
  FuseQuantization(graph);
  FoldAffine(graph);
  FuseEpilogues(graph);
  FuseElementwise(graph);
}

}  // namespace assay
