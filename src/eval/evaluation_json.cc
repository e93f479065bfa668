// The JSON of `assay eval`. Scripts rely on every key, so add keys but change none.
#include <nlohmann/json.hpp>

#include "assay/evaluation.h"

namespace assay {
namespace {

using Json = nlohmann::ordered_json;

Json OrNull(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json EntryJson(const NamedScore& entry) { return {{"name", entry.name}, {"score", entry.score}}; }

Json EntryJson(const ScoreChange& change) {
  return {{"name", change.name}, {"score", change.score}, {"other", change.other}};
}

Json EntryJson(const ClassMetrics& row) {
  return {{"index", row.index},
          {"name", row.name},
          {"count", row.count},
          {"precision", row.precision},
          {"recall", row.recall},
          {"f1", row.f1},
          {"score", row.score},
          {"best_confidence", OrNull(row.best_confidence)},
          {"best_f1", OrNull(row.best_f1)}};
}

Json EntryJson(const Confusion& cell) {
  return {{"truth", cell.truth == kNoClass ? Json() : Json(cell.truth_name)},
          {"found", cell.found == kNoClass ? Json() : Json(cell.found_name)},
          {"count", cell.count}};
}

Json ListJson(const auto& entries) {
  Json list = Json::array();
  for (const auto& entry : entries) list.push_back(EntryJson(entry));
  return list;
}

Json ComparisonJson(const EngineComparison& against) {
  return {{"metrics", against.other.metrics},
          {"classes", ListJson(against.other.classes)},
          {"warnings", against.other.warnings},
          {"changed_classes", ListJson(against.classes)},
          {"changed_samples", ListJson(against.samples)},
          {"engine_ms", against.milliseconds},
          {"other_ms", against.other_milliseconds}};
}

}  // namespace

std::string FormatJson(const Evaluation& evaluation) {
  const EvalReport& report = evaluation.report;
  Json json = {{"passed", evaluation.failures.empty()},
               {"samples", report.samples},
               {"settings", report.settings},
               {"metrics", report.metrics},
               {"worst_classes", ListJson(report.worst_classes)},
               {"worst_samples", ListJson(report.worst_samples)},
               {"warnings", report.warnings},
               {"failures", evaluation.failures}};
  if (evaluation.source) json["source_metrics"] = evaluation.source->metrics;
  if (!report.joints.empty()) json["joints"] = ListJson(report.joints);
  if (!report.class_metric.empty()) {
    json["classes"] = ListJson(report.classes);
    json["class_metric"] = report.class_metric;
    json["class_unit"] = report.class_unit;
    json["class_settings"] = report.class_settings;
    json["best_confidence"] = OrNull(report.best_confidence);
    json["confusion"] = ListJson(report.confusion);
  }
  if (evaluation.against) json["against"] = ComparisonJson(*evaluation.against);
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace assay
