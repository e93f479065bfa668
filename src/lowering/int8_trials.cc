#include "lowering/int8_trials.h"

#include <algorithm>

#include "lowering/stored_tensors.h"
#include "verify/differences.h"
#include "verify/tracing.h"

namespace assay {

Int8Trials::Int8Trials(const BoundModel& model, Quantization all, bool stores_tensors,
                       const SampleSource& source, const SampleSplit& split, int threads)
    : model_(model),
      all_(std::move(all)),
      stores_tensors_(stores_tensors),
      source_(source),
      threads_(threads),
      spec_(SpecOfPart(model.fixed, kMixedBackend)),
      held_out_{split.held_out} {
  constexpr size_t kFewSamples = 4;
  const size_t count = std::min(kFewSamples, split.calibration.size());
  for (size_t i = 0; i < count; ++i)
    few_.samples.push_back(split.calibration[i * split.calibration.size() / count]);
  const Pipeline in_float = Compile({}, false);
  for (Exam* exam : {&held_out_, &few_}) exam->expected = Run(in_float, *exam);
}

Quantization Int8Trials::With(std::span<const std::string> layers) const {
  const Graph& graph = model_.fixed;
  Quantization some = all_;
  std::erase_if(some.layers, [&](const auto& layer) { return std::ranges::count(layers, layer.first) == 0; });
  const auto is_unused = [&](const auto& tensor) {
    return std::ranges::none_of(ReadersOf(graph, graph.Find(tensor.first)), [&](const Node* reader) {
      return reader->Output() != kNoValue && some.layers.contains(graph.values[reader->Output()].name);
    });
  };
  std::erase_if(some.smoothing, is_unused);
  std::erase_if(some.row_floors, is_unused);
  if (stores_tensors_) StoreBetweenLayers(graph, fast_floats_, some);
  return some;
}

std::vector<std::string> Int8Trials::KeepThoseThatGain() {
  constexpr double kFewFlops = 2e7;
  std::vector<std::string> layers;
  for (const auto& [name, means] : all_.layers) layers.push_back(name);
  std::vector<StepTime> steps;
  Compile(With(layers), true).Run(source_.read(0), &steps);
  double flops = 0;
  for (const StepTime& step : steps) flops += step.flops;
  std::erase_if(layers, [&](const std::string& layer) {
    const std::string& node = ProducerOf(model_.fixed, model_.fixed.Find(layer))->name;
    const auto is_int8 = [&](const StepTime& step) {
      return step.name == node && step.flops > 0 && step.type == "int8";
    };
    return flops >= kFewFlops && std::ranges::none_of(steps, is_int8) && fast_floats_.insert(layer).second;
  });
  return layers;
}

double Int8Trials::DropWith(std::span<const std::string> layers) const { return Drop(layers, held_out_); }

double Int8Trials::DropOfOne(const std::string& layer) const { return Drop({&layer, 1}, few_); }

Pipeline Int8Trials::Compile(const Quantization& quantization, bool tunes) const {
  PipelineSpec spec = spec_;
  spec.precision.quantization = quantization;
  return {model_.fixed, spec, {threads_, tunes}};
}

Answers Int8Trials::Run(const Pipeline& pipeline, const Exam& exam) const {
  Answers answers;
  for (const int64_t index : exam.samples) answers.push_back(pipeline.Run(source_.read(index)));
  return answers;
}

double Int8Trials::Drop(std::span<const std::string> layers, const Exam& exam) const {
  return DropBetween(model_, exam.expected, Run(Compile(With(layers), false), exam));
}

}  // namespace assay
