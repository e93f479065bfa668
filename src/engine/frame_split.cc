#include "engine/frame_split.h"

#include <algorithm>

#include "base/thread_pool.h"
#include "engine/pipeline_spec.h"
#include "passes/split_frames.h"

namespace assay {
namespace {

std::unique_ptr<Pipeline> CompilePart(const Graph& graph, const PipelineSpec& whole,
                                      const PipelineOptions& options) {
  PipelineSpec spec = SpecOfPart(graph, BackendOf(whole.stages));
  spec.model_hash = whole.model_hash;
  spec.precision.quantization = whole.precision.quantization;
  spec.caches = whole.caches;
  return std::make_unique<Pipeline>(graph, std::move(spec), options);
}

std::span<const float> FloatsOf(const Tensor& tensor) { return tensor.values<float>(); }

}  // namespace

std::unique_ptr<FrameSplit> FrameSplit::Find(const Graph& graph, const PipelineSpec& spec,
                                             const Recipe& recipe, const PipelineOptions& options) {
  if (recipe.cameras.empty() || !RunsOnHost(spec.stages)) return nullptr;
  const Graph fixed = FixedAtBatch(graph, spec.signature, 1);
  PipelineOptions shared = options;
  shared.pool = std::make_shared<ThreadPool>(options.threads);

  auto split = std::make_unique<FrameSplit>();
  std::vector<ValueId> head_inputs = fixed.inputs;
  for (const auto& [camera, names] : recipe.cameras) {
    std::vector<ValueId> inputs;
    int64_t frames = 0;
    for (const std::string& name : names) {
      inputs.push_back(fixed.Find(name));
      frames += FramesIn(recipe.inputs.at(name).picture, fixed.ShapeOf(inputs.back()));
    }
    const std::optional<FrameEncoder> found = FindFrameEncoder(fixed, inputs, frames);
    if (!found) continue;
    Encoder& encoder = split->encoders[camera] = {CompilePart(found->graph, spec, shared)};
    for (const ValueId id : inputs) std::erase(head_inputs, id);
    for (const std::vector<ValueId>& holders : found->features) {
      std::vector<std::string>& places = encoder.places.emplace_back();
      for (const ValueId id : holders) {
        places.push_back(fixed.values[id].name);
        head_inputs.push_back(id);
      }
    }
  }
  if (split->encoders.empty()) return nullptr;
  split->head = CompilePart(ExtractSubgraph(fixed, head_inputs, {fixed.Find(recipe.outputs.begin()->first)}),
                            spec, shared);
  return split;
}

NamedTensors FrameSplit::Run(const Recipe& recipe, const NamedTensors& inputs) const {
  Pipeline::Binding last(*head);
  for (const TensorInfo& input : head->signature().inputs) {
    if (inputs.contains(input.name))
      std::ranges::copy(FloatsOf(inputs.at(input.name).As(DataType::kFloat32)),
                        last.Values(input.name).begin());
  }
  for (const auto& [camera, encoder] : encoders) {
    const Signature& signature = encoder.pipeline->signature();
    Pipeline::Binding own(*encoder.pipeline);
    const std::span<float> frame = own.Values(signature.inputs[0].name);
    size_t age = 0;
    for (const std::string& name : recipe.cameras.at(camera)) {
      const Tensor stack = inputs.at(name).As(DataType::kFloat32);
      for (auto rest = FloatsOf(stack); !rest.empty(); rest = rest.subspan(frame.size()), ++age) {
        std::ranges::copy(rest.first(frame.size()), frame.begin());
        own.Run();
        for (size_t i = 0; i < signature.outputs.size(); ++i) {
          const std::span<float> feature = own.Values(signature.outputs[i].name);
          std::ranges::copy(feature, PlacesIn(last, encoder.places[i], feature.size())[age].begin());
        }
      }
    }
  }
  last.Run();
  const TensorInfo& action = head->signature().outputs[0];
  return {{action.name,
           Tensor::FromBytes(DataType::kFloat32, action.shape, std::as_bytes(last.Values(action.name)))}};
}

std::map<std::string, std::string> FrameSplit::Caches() const {
  std::map<std::string, std::string> caches = head->Caches();
  for (const auto& [camera, encoder] : encoders) caches.merge(encoder.pipeline->Caches());
  return caches;
}

std::vector<std::span<float>> PlacesIn(TensorBinding& binding, const std::vector<std::string>& inputs,
                                       size_t size) {
  std::vector<std::span<float>> places;
  for (const std::string& input : inputs) {
    for (auto rest = binding.Values(input); !rest.empty(); rest = rest.subspan(size))
      places.push_back(rest.first(size));
  }
  return places;
}

}  // namespace assay
