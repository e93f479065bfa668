#include "cli/json.h"

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "cli/console.h"

namespace assay::cli {
namespace {

using Json = nlohmann::ordered_json;

void Print(const Json& json) {
  constexpr int kOneLine = -1;
  PrintLine(json.dump(kOneLine, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

// 0.3F as 0.3, where widening it would print 0.30000001192092896.
double Shortest(float value) { return std::strtod(Format("{}", value).c_str(), nullptr); }

double Rounded(double value) { return std::round(value * 1e6) / 1e6; }

Json ToJson(const Check& check) {
  return {{"name", check.name}, {"status", NameOf(check.status)}, {"message", check.message}};
}

Json ToJson(const Sensitivity& entry) {
  return {{"input", entry.input}, {"model", entry.model}, {"engine", entry.engine}};
}

Json ToJson(const TensorInfo& tensor) {
  return {{"name", tensor.name}, {"type", NameOf(tensor.type)}, {"shape", tensor.shape}};
}

Json ToJson(const StepTime& step) {
  return {{"name", step.name},
          {"operation", step.operation},
          {"shape", step.shape},
          {"time_ms", Rounded(step.milliseconds)},
          {"gflop_per_s", step.milliseconds > 0 ? Rounded(step.flops / step.milliseconds / 1e6) : 0.0},
          {"flops", step.flops}};
}

Json ToJson(const Latency& latency) {
  return {{"min", Rounded(latency.min)},
          {"p50", Rounded(latency.p50)},
          {"p90", Rounded(latency.p90)},
          {"p99", Rounded(latency.p99)}};
}

Json ToJson(const StageInfo& stage) {
  return {{"backend", stage.backend},
          {"inputs", stage.inputs},
          {"outputs", stage.outputs},
          {"nodes", stage.nodes}};
}

Json ToJson(const BackendInfo& backend) {
  return {{"name", backend.name}, {"present", backend.present}, {"detail", backend.detail}};
}

template <typename Items>
Json ListOf(const Items& items) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(ToJson(item));
  return list;
}

Json ToJson(const ModelInfo& model) {
  return {{"producer", model.producer},       {"opset", model.opset},
          {"parameters", model.parameters},   {"inputs", ListOf(model.inputs)},
          {"outputs", ListOf(model.outputs)}, {"operators", model.operators},
          {"metadata", model.metadata}};
}

Json ToJson(const EngineInfo& engine) {
  Json sizes = Json::array();
  for (const SizeInfo& one : engine.sizes) {
    sizes.push_back({{"height", one.size.height},
                     {"width", one.size.width},
                     {"backend", one.backend},
                     {"inputs", ListOf(one.inputs)},
                     {"outputs", ListOf(one.outputs)}});
  }
  const BatchProfile& batch = engine.batch;
  Json json = {{"format", engine.format},
               {"version", engine.version},
               {"model", engine.model},
               {"model_hash", engine.model_hash},
               {"precision", engine.precision},
               {"backend", engine.backend},
               {"backend_reason", engine.backend_reason},
               {"stages", ListOf(engine.stages)},
               {"batch", {{"min", batch.min}, {"opt", batch.opt}, {"max", batch.max}}},
               {"inputs", ListOf(engine.inputs)},
               {"outputs", ListOf(engine.outputs)},
               {"task", engine.task ? Json(NameOf(*engine.task)) : Json()},
               {"labels", engine.labels},
               {"recipe", engine.recipe},
               {"target", engine.verdict.target},
               {"passed", engine.verdict.passed()},
               {"allowed", engine.verdict.allowed},
               {"checks", ListOf(engine.verdict.checks)},
               {"sensitivity", ListOf(engine.verdict.sensitivity)}};
  if (!sizes.empty()) json["sizes"] = sizes;
  return json;
}

Json VerdictJson(const EngineInfo& verified) {
  return {{"passed", verified.verdict.passed()},
          {"backend", verified.backend},
          {"backend_reason", verified.backend_reason},
          {"checks", ListOf(verified.verdict.checks)},
          {"sensitivity", ListOf(verified.verdict.sensitivity)}};
}

}  // namespace

void PrintJson(const BuildReport& report, const std::filesystem::path& engine,
               const std::filesystem::path& prepared) {
  const Verdict& verdict = report.engine.verdict;
  Json json = VerdictJson(report.engine);
  json.update({{"engine", verdict.passed() && prepared.empty() ? Json(engine.string()) : Json()},
               {"prepared", verdict.passed() && !prepared.empty() ? Json(prepared.string()) : Json()},
               {"up_to_date", report.up_to_date}});
  Print(json);
}

void PrintJson(const Verdict& exported, const std::filesystem::path& onnx) {
  Print({{"passed", exported.passed()},
         {"checks", ListOf(exported.checks)},
         {"model", exported.passed() ? Json(onnx.string()) : Json()}});
}

void PrintJson(const EngineInfo& verified) { Print(VerdictJson(verified)); }

void PrintJson(const EpisodeStep& step) {
  Json json = {{"input", step.input.string()}, {"step", step.index}};
  if (step.error) {
    json["error"] = *step.error;
  } else {
    for (const float value : step.action) json["action"].push_back(Shortest(value));
    json["clamped"] = step.clamped;
    if (step.difference) json["difference"] = Shortest(*step.difference);
    json["run_ms"] = Rounded(step.run_ms);
  }
  Print(json);
}

void PrintJson(const Job& job, const Outcome& outcome) {
  Json line = {{"input", job.input.string()}};
  if (outcome.error) {
    line["error"] = *outcome.error;
    Print(line);
    return;
  }
  if (job.frame)
    line.update({{"frame", job.frame->index},
                 {"time_s", Rounded(job.frame->seconds)},
                 {"dropped", job.frame->dropped}});
  line.update(Json::parse(FormatJson(outcome.result)));

  const Destination& files = job.destination;
  if (!files.mask.empty()) line["mask"] = files.mask.string();
  if (!files.depth.empty()) line["depth"] = files.depth.string();
  if (!files.overlay.empty()) line["overlay"] = files.overlay.string();
  if (!files.tensors.empty()) line["tensors"] = files.tensors.string();
  line["load_ms"] = Rounded(outcome.load_ms);
  line["run_ms"] = Rounded(outcome.run_ms);
  Print(line);
}

void PrintJson(const BenchComparison& timed, const Engine& engine) {
  const auto& [report, source, difference] = timed;
  Json json = {{"backend", engine.info().backend},
               {"batch", report.batch},
               {"threads", engine.threads()},
               {"runs", report.runs},
               {"latency_ms", ToJson(report.latency_ms)},
               {"peak_memory_mb", Rounded(report.peak_memory_mb)}};
  if (!report.layers.empty()) json["layers"] = ListOf(report.layers);
  if (source.runs > 0) {
    json.update({{"source_latency_ms", ToJson(source.latency_ms)},
                 {"speedup", Rounded(source.latency_ms.p50 / report.latency_ms.p50)},
                 {"difference", difference}});
  }
  Print(json);
}

void PrintJson(const PacedReport& report, double rate, const Engine& engine) {
  Print({{"backend", engine.info().backend},
         {"threads", engine.threads()},
         {"rate_hz", rate},
         {"runs", report.steps},
         {"first_ms", Rounded(report.first_ms)},
         {"latency_ms", ToJson(report.latency_ms)},
         {"worst_ms", Rounded(report.worst_ms)},
         {"worst_step", report.worst_step},
         {"missed_deadlines", report.missed},
         {"waited_for_model", report.waited}});
}

void PrintJson(const std::string& url, const Server& server) {
  Print({{"url", url}, {"port", server.port()}, {"models", server.names()}});
}

void PrintJson(const Inspection& inspection) {
  Print({{"model", ToJson(inspection.model)},
         {"engine", inspection.engine ? ToJson(*inspection.engine) : Json()}});
}

void PrintJson(std::string_view version, std::span<const BackendInfo> backends) {
  Print({{"version", version}, {"backends", ListOf(backends)}});
}

}  // namespace assay::cli
