// assay bench
#include "assay/bench.h"

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/values.h"

namespace assay::cli {
namespace {

std::string Gigaflops(const StepTime& step) {
  if (step.flops <= 0 || step.milliseconds <= 0) return "";
  return Format("{:.1f}", step.flops / step.milliseconds / 1e6);
}

void PrintLayers(std::vector<StepTime> layers) {
  StepTime total = {.name = "total"};
  for (const StepTime& layer : layers) {
    total.milliseconds += layer.milliseconds;
    total.flops += layer.flops;
  }
  layers.push_back(total);

  std::vector<Row> rows = {{"ms", "share", "GFLOP/s", "operation", "output", "layer"}};
  for (const StepTime& layer : layers) {
    const double share = total.milliseconds > 0 ? layer.milliseconds / total.milliseconds : 0;
    rows.push_back({Format("{:.3f}", layer.milliseconds), Format("{:.1f}%", 100 * share), Gigaflops(layer),
                    layer.operation, layer.shape.empty() ? "" : ToString(layer.shape), layer.name});
  }
  PrintTable("rrrlll", rows);
  PrintLine("");
}

void PrintReport(const BenchReport& report, const Engine& engine) {
  if (!report.layers.empty()) PrintLayers(report.layers);
  const Latency& latency = report.latency_ms;
  PrintTable("ll",
             {
                 {"back end", Format("{}, {}", engine.info().backend, Counted(engine.threads(), "thread"))},
                 {"batch", Format("{}, timed over {}", report.batch, Counted(report.runs, "run"))},
                 {"latency ms", Format("min {:.3f}  p50 {:.3f}  p90 {:.3f}  p99 {:.3f}", latency.min,
                                       latency.p50, latency.p90, latency.p99)},
                 {"throughput", Format("{:.2f} samples a second", report.batch * 1000 / latency.p50)},
                 {"peak memory", Format("{:.0f} MB", report.peak_memory_mb)},
             });
}

}  // namespace

ExitStatus BenchCommand(Words words) {
  std::filesystem::path path;
  BenchOptions options;
  std::optional<double> seconds;
  LoadOptions load = {.warn = PrintWarning};
  bool json = false;
  const std::vector<Flag> flags = {
      {"ENGINE", "", "An engine file, or a TensorRT plan", Into(path)},
      {"--batch", "N", "Samples in each run (default: the profile's OPT)",
       [&](const std::string& text) { options.batch = ParseWhole(text, 1); }},
      {"--layers", "", "Also time each step", Sets(options.layers)},
      {"--seconds", "S", Format("How long to go on timing (default: {})", options.seconds),
       [&](const std::string& text) { seconds = ParseSeconds(text); }},
      {"--runs", "N", "Time exactly this many runs instead",
       [&](const std::string& text) { options.runs = ParseWhole(text, 1); }},
      {"--recipe", "FILE|PRESET", "For a TensorRT plan: a TOML file or a preset (default: the plan's header)",
       Into(load.recipe)},
      ThreadsFlag(load.threads),
      JsonFlag(json),
  };
  if (!ParseFlags(
          {"assay bench", "Times an engine, from host tensors to host tensors.", "yolo.assay --layers"},
          flags, words))
    return kFine;
  if (seconds && options.runs > 0) Refuse("give --seconds or --runs, not both");
  options.seconds = seconds.value_or(options.seconds);

  const Engine engine(path, load);
  PrintProgress(Format("timing {}", path.string()));
  const BenchReport report = Bench(engine, options);
  if (json) {
    PrintJson(report, engine);
  } else {
    PrintReport(report, engine);
  }
  return kFine;
}

}  // namespace assay::cli
