// Scoring an engine on a data set.
#include <nanobind/stl/tuple.h>

#include "bindings.h"

namespace assay::python {
namespace {

using NamedEngine = std::pair<const Executor*, std::string>;

// Returns the JSON of `assay eval`. `source` is the engine's own file, if its model is to be scored too.
std::string EvaluateToJson(const NamedEngine& engine, const std::filesystem::path& data_set,
                           const std::optional<NamedEngine>& against,
                           const std::optional<std::filesystem::path>& source,
                           const std::filesystem::path& report,
                           const std::vector<std::tuple<std::string, double, bool>>& limits,
                           std::optional<float> confidence, std::optional<std::pair<int, float>> tiling,
                           const std::string& python, nb::handle progress) {
  EvaluationOptions options = {
      .scoring = {.confidence = confidence}, .report = report, .name = engine.second, .python = python};
  if (tiling) options.scoring.tiling = {tiling->first, tiling->second};
  for (const auto& [metric, value, is_least] : limits) options.limits.push_back({metric, value, is_least});
  if (against) {
    options.against = against->first->engine();
    options.against_name = against->second;
  }
  if (!progress.is_none()) {
    options.scoring.advance = [progress](int64_t done, int64_t total) {
      const nb::gil_scoped_acquire held;
      progress(done, total);
    };
  }
  return Interruptibly([&] {
    const Engine& own = engine.first->engine();
    // Loading the engine itself has already warned of whatever its file has.
    if (source)
      options.source =
          Engine(*source, {.threads = own.threads(), .warn = [](const std::string&) {}, .as_source = true});
    return FormatJson(RunEvaluation(own, data_set, options));
  });
}

}  // namespace

void BindEvaluating(nb::module_& module) {
  module.def("evaluate", EvaluateToJson, nb::arg("engine"), nb::arg("data_set"), nb::arg("against").none(),
             nb::arg("source").none(), nb::arg("report"), nb::arg("limits"), nb::arg("confidence").none(),
             nb::arg("tiling").none(), nb::arg("python"), nb::arg("progress").none());
}

}  // namespace assay::python
