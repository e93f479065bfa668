#include "engine/pipeline.h"

#include <algorithm>

#include "assay/inspect.h"
#include "backends/onnxruntime/runtime.h"
#include "backends/registry.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/user_cache.h"
#include "engine/batching.h"
#include "passes/half_precision.h"

namespace assay {
namespace {

std::vector<ValueId> FindAll(const Graph& graph, const std::vector<std::string>& names) {
  std::vector<ValueId> ids;
  ids.reserve(names.size());
  for (const std::string& name : names) ids.push_back(graph.Find(name));
  return ids;
}

// A stage's shapes at one batch size. What an earlier stage hands over may carry the batch on any axis.
std::vector<Shape> StageShapes(const Graph& graph, const Manifest& manifest, int batch, Graph& part) {
  const std::vector<Shape> own = InputShapes(manifest, batch);
  std::vector<Shape> shapes;
  std::optional<Graph> fixed;
  for (const ValueId input : part.inputs) {
    if (const auto found = std::ranges::find(graph.inputs, input); found != graph.inputs.end()) {
      shapes.push_back(own[found - graph.inputs.begin()]);
      continue;
    }
    if (!fixed) fixed = FixedAtBatch(graph, manifest, batch);
    shapes.push_back(fixed->ShapeOf(input));
    part.values[input].type = fixed->values[input].type;
    part.values[input].shape = Shape(shapes.back().size(), kOpen);
  }
  return shapes;
}

std::string CacheKey(const Manifest& manifest, const StageInfo& stage) {
  const EngineInfo& info = manifest.info;
  std::string text = Format("{} {} {} {} {} {},{},{} {} > {}", Version(), TargetOf({stage}), info.model_hash,
                            info.precision, manifest.workspace, info.batch.min, info.batch.opt,
                            info.batch.max, Join(stage.inputs, "\n"), Join(stage.outputs, "\n"));
  for (const TensorInfo& input : info.inputs) text += ToString(input.shape);
  for (const std::string& name : manifest.half_nodes) text += '\n' + name;
  return HashOf(text);
}

std::unique_ptr<Program> CompileStage(const Graph& graph, const Manifest& manifest, const StageInfo& stage,
                                      int threads) {
  Graph part = ExtractSubgraph(graph, FindAll(graph, stage.inputs), FindAll(graph, stage.outputs));
  MarkHalf(part, manifest.half_nodes);
  const BatchProfile& batch = manifest.info.batch;
  const std::string key = CacheKey(manifest, stage);
  const CompileOptions options = {
      .input_shapes = StageShapes(graph, manifest, batch.opt, part),
      .threads = threads,
      .evaluator = EvaluateConstants,
      .least_shapes = StageShapes(graph, manifest, batch.min, part),
      .greatest_shapes = StageShapes(graph, manifest, batch.max, part),
      .workspace = manifest.workspace,
      .cache = manifest.caches.contains(key) ? manifest.caches.at(key) : ReadUserCache(key)};
  return FindBackend(stage.backend).Compile(part, options);
}

// One value, moved to the host and to each back end at most once.
struct Copies {
  DeviceTensor original;
  std::optional<Tensor> host;
  std::map<const Backend*, DeviceTensor> uploaded;

  const Tensor& OnHost() {
    if (original.device == nullptr) return original.tensor;
    return host ? *host : host.emplace(original.device->Download(original));
  }

  const DeviceTensor& On(const Backend& backend) {
    if (original.device == &backend) return original;
    if (!uploaded.contains(&backend)) uploaded[&backend] = backend.Upload(OnHost());
    return uploaded[&backend];
  }
};

}  // namespace

void ApplyInputShapes(Graph& graph, const Manifest& manifest) {
  const std::vector<TensorInfo>& inputs = manifest.info.inputs;
  bool fits = NamesOf(inputs) == NamesOf(graph.Describe(graph.inputs)) &&
              NamesOf(manifest.info.outputs) == NamesOf(graph.Describe(graph.outputs));
  size_t batched = 0;
  for (size_t i = 0; fits && i < inputs.size(); ++i) {
    Value& value = graph.values[graph.inputs[i]];
    fits = value.type == inputs[i].type;
    value.shape = inputs[i].shape;
    if (manifest.batched.contains(value.name) && !inputs[i].shape.empty()) ++batched;
  }
  if (!fits || batched != manifest.batched.size())
    ThrowInvalid("its manifest does not describe the model in it");
}

Graph FixedAtBatch(Graph graph, const Manifest& manifest, int64_t batch) {
  FixShapes(graph, InputShapes(manifest, batch), EvaluateConstants);
  return graph;
}

std::string TargetOf(const std::vector<StageInfo>& stages) {
  std::vector<std::string> targets;
  for (const StageInfo& stage : stages) {
    const std::string target = Format("{} {}", stage.backend, FindBackend(stage.backend).Target());
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  }
  return Join(targets, " + ");
}

Pipeline::Pipeline(const Graph& graph, const Manifest& manifest, int threads)
    : outputs_(NamesOf(manifest.info.outputs)) {
  std::set<std::string> ready;
  const auto require_ready = [&](const std::string& name) {
    if (!ready.contains(name)) ThrowInvalid("no stage computes '{}' before it is needed", name);
  };
  for (const TensorInfo& input : manifest.info.inputs) ready.insert(input.name);
  for (const StageInfo& stage : manifest.info.stages) {
    std::ranges::for_each(stage.inputs, require_ready);
    stages_.push_back({stage, &FindBackend(stage.backend), CompileStage(graph, manifest, stage, threads),
                       CacheKey(manifest, stage)});
    ready.insert(stage.outputs.begin(), stage.outputs.end());
  }
  std::ranges::for_each(outputs_, require_ready);
}

Pipeline::Pipeline(std::unique_ptr<Program> program, const Manifest& manifest)
    : outputs_(NamesOf(manifest.info.outputs)) {
  const StageInfo& stage = manifest.info.stages.at(0);
  stages_.push_back({stage, &FindBackend(stage.backend), std::move(program)});
}

// A new session may take long, and must not hold up those that are lent or given back meanwhile.
Pipeline::Sessions Pipeline::Borrow() const {
  Sessions sessions;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    sessions = std::move(idle_.back());
    idle_.pop_back();
    return sessions;
  }
  for (const Stage& stage : stages_) sessions.push_back(stage.program->NewSession());
  return sessions;
}

// Sessions that saw a run fail are dropped, not lent again.
NamedTensors Pipeline::Run(const NamedTensors& inputs, std::vector<StepTime>* profile) const {
  Sessions sessions = Borrow();
  std::map<std::string, Copies> values;
  for (const auto& [name, tensor] : inputs) values[name] = Copies{{tensor}};
  for (size_t i = 0; i < stages_.size(); ++i) {
    const Stage& stage = stages_[i];
    const Stopwatch stopwatch;
    const size_t steps = profile == nullptr ? 0 : profile->size();
    std::vector<DeviceTensor> operands;
    for (const std::string& name : stage.info.inputs) operands.push_back(values.at(name).On(*stage.backend));
    const std::vector<DeviceTensor> results = sessions[i]->Run(operands, profile);
    for (size_t j = 0; j < results.size(); ++j) values[stage.info.outputs.at(j)] = Copies{results[j]};
    if (profile != nullptr && profile->size() == steps) {
      profile->push_back({.name = Format("stage {}", i + 1),
                          .operation = stage.info.backend,
                          .shape = results.at(0).tensor.shape(),
                          .milliseconds = stopwatch.milliseconds()});
    }
  }
  NamedTensors outputs;
  for (const std::string& name : outputs_) outputs[name] = values.at(name).OnHost();
  GiveBack(std::move(sessions));
  return outputs;
}

void Pipeline::GiveBack(Sessions sessions) const {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(sessions));
}

std::optional<std::vector<Tensor>> Pipeline::RunPictures(std::span<const PictureWork> pictures) const {
  std::optional<std::vector<Tensor>> results;
  if (stages_.size() == 1) {
    Sessions sessions = Borrow();
    results = sessions[0]->RunPictures(pictures);
    GiveBack(std::move(sessions));
  }
  may_take_pictures_ = results.has_value();
  return results;
}

std::map<std::string, std::string> Pipeline::Caches() const {
  std::map<std::string, std::string> caches;
  for (const Stage& stage : stages_) {
    if (std::string cache = stage.program->Cache(); !cache.empty())
      caches[stage.cache_key] = std::move(cache);
  }
  return caches;
}

std::string Pipeline::Export() const {
  std::string file = stages_.size() == 1 ? stages_[0].program->Export() : "";
  if (file.empty()) ThrowUnsupported("the back end '{}' has no plan to save", stages_[0].info.backend);
  return file;
}

Pipeline::Binding::Binding(const Pipeline& pipeline, const Manifest& manifest)
    : pipeline_(pipeline), manifest_(manifest) {
  for (const Shape& shape : InputShapes(manifest, 1)) inputs_.emplace_back(DataType::kFloat32, shape);
  bool is_fixed = true;
  for (const TensorInfo& output : manifest.info.outputs) {
    Shape shape = output.shape;
    if (const std::optional<int> axis = BatchAxisOf(manifest, output.name); axis && *axis < std::ssize(shape))
      shape[*axis] = 1;
    const bool is_open = std::ranges::count(shape, kOpen) > 0;
    outputs_.push_back(is_open ? Tensor() : Tensor(DataType::kFloat32, shape));
    is_fixed = is_fixed && !is_open;
  }
  if (is_fixed && pipeline.stages_.size() == 1 && manifest.info.batch.min == 1)
    session_ = pipeline.stages_[0].program->NewSession();
}

std::span<float> Pipeline::Binding::Values(const std::string& name) {
  const EngineInfo& info = manifest_.info;
  const auto input = std::ranges::find(info.inputs, name, &TensorInfo::name);
  if (input != info.inputs.end()) return inputs_[input - info.inputs.begin()].values<float>();
  Tensor& output =
      outputs_.at(std::ranges::find(info.outputs, name, &TensorInfo::name) - info.outputs.begin());
  if (output.size() == 0) ThrowUnsupported("the shape of output '{}' is not fixed", name);
  return output.values<float>();
}

void Pipeline::Binding::Run() {
  if (session_ && session_->RunInPlace(inputs_, outputs_)) return;
  const EngineInfo& info = manifest_.info;
  NamedTensors inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) inputs[info.inputs[i].name] = inputs_[i];
  const NamedTensors outputs = RunInBatches(manifest_, info.batch, BindInputs(manifest_, inputs),
                                            [&](const NamedTensors& batch) { return pipeline_.Run(batch); });
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].size() == 0) continue;
    const Tensor floats = outputs.at(info.outputs[i].name).As(DataType::kFloat32);
    if (floats.size() != outputs_[i].size()) {
      ThrowInvalid("output '{}' came out as {}, not {}", info.outputs[i].name, ToString(floats.shape()),
                   ToString(outputs_[i].shape()));
    }
    std::ranges::copy(floats.bytes(), outputs_[i].bytes().begin());
  }
}

}  // namespace assay
