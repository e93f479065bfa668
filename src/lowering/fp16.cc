#include "lowering/fp16.h"

#include <algorithm>

#include "base/difference.h"
#include "base/error.h"
#include "passes/half_precision.h"
#include "verify/graph_slices.h"
#include "verify/tracing.h"

namespace assay {

void LowerToHalf(Subject& subject, const Samples& samples, int threads) {
  if (std::ranges::any_of(subject.fixed.nodes, Quantizes))
    ThrowUnsupported("the model is quantised already, so build it without --fp16");
  std::map<std::string, double> peaks;
  for (const Sample& sample : samples.items) {
    const auto note = [&](const std::string& name, const Tensor& tensor) {
      peaks[name] = std::max(peaks[name], PeakOf(tensor));
    };
    for (const auto& [name, tensor] : sample.inputs) note(name, tensor);
    WalkStretches(subject, sample.inputs, Looking::kAtEveryNode, threads, [&](const Stretch& stretch) {
      for (const ValueId id : stretch.graph.outputs)
        note(stretch.graph.values[id].name, stretch.values.at(id));
      return true;
    });
  }
  HalfChoice choice = ChooseHalfNodes(subject.fixed, peaks);
  subject.manifest.info.precision = "fp16";
  subject.manifest.half_nodes = std::move(choice.half);
  subject.manifest.float_nodes = std::move(choice.kept);
}

}  // namespace assay
