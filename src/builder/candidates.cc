#include "builder/candidates.h"

#include <algorithm>

#include "assay/inspect.h"
#include "backends/registry.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "engine/batching.h"
#include "engine/generate.h"
#include "engine/pipeline_spec.h"

namespace assay {
namespace {

std::optional<std::string> Objection(const BoundModel& model, const std::string& backend, int threads) {
  if (backend == kMixedBackend) return std::nullopt;
  const CompileOptions options = {InputShapes(model.signature, model.signature.batch.opt), threads,
                                  EvaluateConstants};
  const std::vector<std::string> reasons = FindBackend(backend).Unsupported(model.graph, options);
  if (reasons.empty()) return std::nullopt;
  return Format("{} cannot run the model: {}", backend, Join(FirstFew(reasons, 3), "; "));
}

Candidate Compile(const BoundModel& model, PipelineSpec spec, const std::string& backend,
                  const PipelineOptions& options) {
  if (spec.stages.empty()) spec.stages = StagesOn(backend, model.graph, spec.signature);
  return {BackendOf(spec.stages), std::make_unique<Pipeline>(model.graph, spec, options)};
}

bool IsWorthMixing(const BoundModel& model) {
  try {
    return StagesOn(kMixedBackend, model.graph, model.signature).size() > 1;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return false;
  }
}

// They take turns, so that a busy moment slows them all, and each is judged by its best run. One that fails
// to run is moved to `declined`, unless it is the last.
void Measure(const BoundModel& model, Candidates& candidates) {
  constexpr double kBudgetMilliseconds = 600;
  constexpr int kMostRounds = 30;
  std::vector<TensorInfo> shapes = model.signature.inputs;
  const std::vector<Shape> at_opt = InputShapes(model.signature, model.signature.batch.opt);
  for (size_t i = 0; i < shapes.size(); ++i) shapes[i].shape = at_opt[i];
  const NamedTensors inputs = GenerateTensors(shapes, model.recipe_or_null(), 0);

  const Stopwatch total;
  for (int round = 0;
       round < kMostRounds && total.milliseconds() < kBudgetMilliseconds * (round == 1 ? 5 : 1); ++round) {
    std::vector<Candidate>& compiled = candidates.compiled;
    for (auto candidate = compiled.begin(); candidate != compiled.end();) {
      const Stopwatch stopwatch;
      try {
        candidate->pipeline->Run(inputs);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kInternal || compiled.size() == 1) throw;
        candidates.declined.push_back(
            Format("{} failed to run the model: {}", candidate->backend, error.what()));
        candidate = compiled.erase(candidate);
        continue;
      }
      const double elapsed = stopwatch.milliseconds();
      candidate->milliseconds = round == 0 ? elapsed : std::min(candidate->milliseconds, elapsed);
      ++candidate;
    }
  }
}

// Within the noise of so short a measurement, the same model should keep getting the same back end.
double Handicapped(const Candidate& candidate) {
  return candidate.milliseconds * (candidate.backend == "onnxruntime" ? 1.05 : 1);
}

}  // namespace

Candidates CompileCandidates(const BoundModel& model, const PipelineSpec& spec, const std::string& backend,
                             const PipelineOptions& options, const Progress& progress) {
  const int threads = options.threads;
  Candidates candidates;
  if (!spec.stages.empty()) {
    progress(Format("compiling for {}", backend));
    candidates.compiled.push_back({backend, Compile(model, spec, backend, options).pipeline});
    return candidates;
  }
  std::vector<std::string> names = {backend};
  if (backend == "auto") {
    names.clear();
    for (const BackendInfo& one : ListBackends()) {
      if (one.present) names.push_back(one.name);
    }
  }
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string name = names[i];
    progress(Format("compiling for {}", name));
    try {
      if (const std::optional<std::string> objection = Objection(model, name, threads)) {
        candidates.declined.push_back(*objection);
        if (backend == "auto" && name == "cpu" && IsWorthMixing(model)) names.emplace_back(kMixedBackend);
        continue;
      }
      candidates.compiled.push_back(Compile(model, spec, name, options));
    } catch (const Error& error) {
      // A device that fails, or has too little memory, leaves `auto` the other back ends.
      const bool is_device_failure = error.kind() == ErrorKind::kUnavailable && backend == "auto";
      if (error.kind() != ErrorKind::kUnsupported && !is_device_failure) throw;
      candidates.declined.push_back(Format("{} cannot compile the model: {}", name, error.what()));
    }
  }
  if (candidates.compiled.empty()) {
    ThrowUnsupported("{}{}", Join(candidates.declined, ". "),
                     backend == "auto" ? ". Export it again, with ONNX's standard operators"
                                       : ". --backend auto would try the others");
  }
  if (candidates.compiled.size() > 1) {
    progress("timing the back ends");
    Measure(model, candidates);
    std::ranges::stable_sort(candidates.compiled, {}, Handicapped);
  }
  return candidates;
}

std::string ExplainChoice(const Candidates& candidates, size_t chosen,
                          const std::vector<std::string>& failures) {
  std::vector<std::string> parts = failures;
  if (chosen + 1 < candidates.compiled.size()) {
    const double own = candidates.compiled[chosen].milliseconds;
    const Candidate& next = candidates.compiled[chosen + 1];
    parts.push_back(
        Format("it took {:.4g} ms, against {:.4g} ms on {}", own, next.milliseconds, next.backend));
  }
  parts.insert(parts.end(), candidates.declined.begin(), candidates.declined.end());
  return parts.empty() ? "it was asked for by name" : Join(parts, "; ");
}

}  // namespace assay
