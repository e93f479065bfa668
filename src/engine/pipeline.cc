#include "engine/pipeline.h"

#include <algorithm>

#include "assay/inspect.h"
#include "backends/cpu/shared_memory.h"
#include "backends/onnxruntime/runtime.h"
#include "backends/registry.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/user_cache.h"
#include "engine/batching.h"
#include "engine/pipeline_spec.h"
#include "passes/half_precision.h"

namespace assay {
namespace {

std::string CacheKey(const PipelineSpec& spec, const StageInfo& stage) {
  const Signature& signature = spec.signature;
  std::string text = Format("{} {} {} {} {} {},{},{} {} > {}", Version(), TargetOf({stage}), spec.model_hash,
                            spec.precision.name, spec.workspace, signature.batch.min, signature.batch.opt,
                            signature.batch.max, Join(stage.inputs, "\n"), Join(stage.outputs, "\n"));
  for (const TensorInfo& input : signature.inputs) text += ToString(input.shape);
  for (const std::string& name : spec.precision.half_nodes) text += '\n' + name;
  // A TensorRT plan holds its scales and biases, so one from other samples must not be taken for this one.
  if (const Quantization& quantization = spec.precision.quantization; quantization.is_symmetric) {
    for (const auto& [name, range] : quantization.ranges)
      text += Format("\n{} {} {}", name, range[0], range[1]);
    for (const auto& [name, means] : quantization.layers) {
      text += '\n' + name;
      text.append(reinterpret_cast<const char*>(means.data()), means.size() * sizeof(float));
    }
  }
  return HashOf(text);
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

void ApplyInputShapes(Graph& graph, const Signature& signature) {
  const std::vector<TensorInfo>& inputs = signature.inputs;
  bool fits = NamesOf(inputs) == NamesOf(graph.Describe(graph.inputs)) &&
              NamesOf(signature.outputs) == NamesOf(graph.Describe(graph.outputs));
  size_t batched = 0;
  for (size_t i = 0; fits && i < inputs.size(); ++i) {
    Value& value = graph.values[graph.inputs[i]];
    fits = value.type == inputs[i].type;
    value.shape = inputs[i].shape;
    if (signature.input_batch_axes.contains(value.name) && !inputs[i].shape.empty()) ++batched;
  }
  if (!fits || batched != signature.input_batch_axes.size())
    ThrowInvalid("its manifest does not describe the model in it; build the engine again");
}

Graph FixedAtBatch(Graph graph, const Signature& signature, int64_t batch) {
  FixShapes(graph, InputShapes(signature, batch), EvaluateConstants);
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

Pipeline::Pipeline(Graph graph, PipelineSpec spec, PipelineOptions options)
    : options_(std::move(options)), spec_(std::move(spec)) {
  std::set<std::string> ready;
  const auto require_ready = [&](const std::string& name) {
    if (!ready.contains(name))
      ThrowInvalid("no stage computes '{}' before it is needed; build the engine again", name);
  };
  for (const TensorInfo& input : signature().inputs) ready.insert(input.name);
  for (const StageInfo& stage : spec_.stages) {
    std::ranges::for_each(stage.inputs, require_ready);
    ready.insert(stage.outputs.begin(), stage.outputs.end());
  }
  std::ranges::for_each(NamesOf(signature().outputs), require_ready);
  if (spec_.stages.size() > 1) {
    graph_ = graph;
    if (!options_.pool) options_.pool = std::make_shared<ThreadPool>(options_.threads);
  }
  main_ = Compile(std::move(graph), signature().batch.opt, options_.tunes);
  spec_.caches.clear();
}

Pipeline::Pipeline(std::unique_ptr<Program> program, PipelineSpec spec) : spec_(std::move(spec)) {
  const StageInfo& stage = spec_.stages.at(0);
  main_.stages.push_back({stage, &FindBackend(stage.backend), std::move(program)});
}

Pipeline::Compiled Pipeline::Compile(Graph graph, int64_t batch, bool tunes) const {
  if (options_.cpu_memory) graph.pool = options_.cpu_memory->constants();
  Graph whole = graph_ ? FixedAtBatch(std::move(graph), signature(), batch) : std::move(graph);
  Compiled compiled;
  for (const StageInfo& stage : spec_.stages) {
    Graph part = ExtractSubgraph(whole, whole.FindAll(stage.inputs), whole.FindAll(stage.outputs));
    MarkHalf(part, spec_.precision.half_nodes);
    // TensorRT runs a layer in INT8 only if its weights come from a DequantizeLinear too.
    const WeightForm form = RunsOnHost({stage}) ? WeightForm::kRounded : WeightForm::kStored;
    // A precompiled program has its own rounding, and the host takes its outputs as they are.
    if (!spec_.precompiled) part = InsertQuantization(std::move(part), spec_.precision.quantization, form);
    const auto shapes_at = [&](int64_t rows) {
      if (!graph_) return InputShapes(signature(), rows);
      std::vector<Shape> shapes;
      for (const ValueId id : whole.FindAll(stage.inputs)) shapes.push_back(whole.ShapeOf(id));
      return shapes;
    };
    const std::string key = CacheKey(spec_, stage);
    const CompileOptions options = {
        .input_shapes = shapes_at(batch),
        .threads = options_.threads,
        .evaluator = EvaluateConstants,
        .least_shapes = shapes_at(signature().batch.min),
        .greatest_shapes = shapes_at(signature().batch.max),
        .workspace = spec_.workspace,
        .cache = spec_.caches.contains(key) ? spec_.caches.at(key) : ReadUserCache(key),
        .tunes = tunes,
        .pool = options_.pool,
        .precompiled = spec_.precompiled,
        .cpu_memory = options_.cpu_memory,
        .bfloat16 = spec_.precision.name == "bf16"};
    const Backend& backend = FindBackend(stage.backend);
    if (!graph_) whole = {};
    compiled.stages.push_back({stage, &backend, backend.Compile(std::move(part), options), key});
  }
  return compiled;
}

Pipeline::Compiled& Pipeline::For(const NamedTensors& inputs) const {
  if (!graph_) return main_;
  const int64_t batch = CountSamples(signature(), inputs);
  if (batch == signature().batch.opt) return main_;
  const std::scoped_lock lock(compiling_);
  if (!others_.contains(batch)) others_.emplace(batch, Compile(*graph_, batch, false));
  return others_.at(batch);
}

// A new session may take long, and must not hold up those that are lent or given back meanwhile.
Pipeline::Sessions Pipeline::Borrow(Compiled& compiled) const {
  Sessions sessions;
  if (const std::scoped_lock lock(lending_); !compiled.idle.empty()) {
    sessions = std::move(compiled.idle.back());
    compiled.idle.pop_back();
    return sessions;
  }
  for (const Stage& stage : compiled.stages) sessions.push_back(stage.program->NewSession());
  return sessions;
}

// Sessions that saw a run fail are dropped, not lent again.
NamedTensors Pipeline::Run(const NamedTensors& inputs, std::vector<StepTime>* profile) const {
  Compiled& compiled = For(inputs);
  Sessions sessions = Borrow(compiled);
  std::map<std::string, Copies> values;
  for (const auto& [name, tensor] : inputs) values[name] = Copies{{tensor}};
  for (size_t i = 0; i < compiled.stages.size(); ++i) {
    const Stage& stage = compiled.stages[i];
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
  for (const TensorInfo& output : signature().outputs) outputs[output.name] = values.at(output.name).OnHost();
  GiveBack(compiled, std::move(sessions));
  return outputs;
}

NamedTensors Pipeline::RunInBatches(const NamedTensors& inputs, std::vector<StepTime>* profile) const {
  const auto [least, usual, most] = signature().batch;
  const int64_t count = CountSamples(signature(), inputs);
  if (signature().input_batch_axes.empty() || (count >= least && count <= most)) return Run(inputs, profile);
  std::vector<NamedTensors> runs;
  for (int64_t first = 0; first < count; first += most) {
    const int64_t real = std::min<int64_t>(most, count - first);
    std::vector<int64_t> rows(std::max<int64_t>(real, least));
    for (int64_t i = 0; int64_t& row : rows) row = first + std::min(i++, real - 1);
    const NamedTensors outputs = Run(SelectSamples(signature(), inputs, rows), profile);
    runs.push_back(SelectOutputRows(signature(), outputs, std::ssize(rows), 0, real));
  }
  return JoinOutputs(signature(), runs);
}

void Pipeline::GiveBack(Compiled& compiled, Sessions sessions) const {
  const std::scoped_lock lock(lending_);
  compiled.idle.push_back(std::move(sessions));
}

std::optional<std::vector<Tensor>> Pipeline::RunPictures(std::span<const PictureWork> pictures) const {
  std::optional<std::vector<Tensor>> results;
  if (main_.stages.size() == 1) {
    Sessions sessions = Borrow(main_);
    results = sessions[0]->RunPictures(pictures);
    GiveBack(main_, std::move(sessions));
  }
  may_take_pictures_ = results.has_value();
  return results;
}

std::map<std::string, std::string> Pipeline::Caches() const {
  std::map<std::string, std::string> caches;
  for (const Stage& stage : main_.stages) {
    if (std::string cache = stage.program->Cache(); !cache.empty())
      caches[stage.cache_key] = std::move(cache);
  }
  return caches;
}

std::vector<StreamFault> Pipeline::Audit() const { return main_.stages.at(0).program->Audit(); }

std::string Pipeline::Export() const {
  std::string file = main_.stages.size() == 1 ? main_.stages[0].program->Export() : "";
  if (file.empty())
    ThrowUnsupported("the back end '{}' has no plan to save: use --backend tensorrt",
                     main_.stages[0].info.backend);
  return file;
}

}  // namespace assay
