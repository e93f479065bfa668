// assay bench
#include "assay/bench.h"

#include <algorithm>

#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/json.h"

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

std::string Percentiles(const Latency& latency) {
  return Format("min {:.3f}  p50 {:.3f}  p90 {:.3f}  p99 {:.3f}", latency.min, latency.p50, latency.p90,
                latency.p99);
}

void PrintReport(const BenchComparison& timed, const Engine& engine) {
  const auto& [report, source, difference] = timed;
  if (!report.layers.empty()) PrintLayers(report.layers);
  std::vector<Row> rows = {
      {"back end", Format("{}, {}", engine.info().backend, Counted(engine.threads(), "thread"))},
      {"batch", Format("{}, timed over {}", report.batch, Counted(report.runs, "run"))},
      {"latency ms", Percentiles(report.latency_ms)},
      {"throughput", Format("{:.2f} samples a second", report.batch * 1000 / report.latency_ms.p50)},
      {"peak memory", Format("{:.0f} MB{}", report.peak_memory_mb, source.runs > 0 ? ", for both" : "")}};
  if (source.runs > 0) {
    rows.push_back({"ONNX Runtime ms", Percentiles(source.latency_ms)});
    rows.push_back({"speed-up", Format("{:.2f}x at p50; the outputs differ by {:.0e} of their peak",
                                       source.latency_ms.p50 / report.latency_ms.p50, difference)});
  }
  PrintTable("ll", rows);
}

void PrintReport(const PacedReport& report, double rate, const Engine& engine) {
  PrintTable(
      "ll", {{"back end", Format("{}, {}", engine.info().backend, Counted(engine.threads(), "thread"))},
             {"paced",
              Format("{} at {} Hz, so {:.3g} ms for each", Counted(report.steps, "step"), rate, 1000 / rate)},
             {"first step", Format("{:.3f} ms, which the rest leaves out", report.first_ms)},
             {"latency ms", Percentiles(report.latency_ms)},
             {"worst step", Format("{:.3f} ms, at step {}", report.worst_ms, report.worst_step)},
             {"missed deadlines", Format("{}, by a slow step or by being woken late", report.missed)},
             {"waited for the model",
              Counted(report.waited, "step") + ", which is all of them unless actions are queued"}});
}

}  // namespace

ExitStatus BenchCommand(Words words) {
  std::filesystem::path path;
  BenchOptions options;
  std::optional<double> seconds;
  LoadOptions load = {.warn = PrintWarning};
  std::optional<double> rate;
  std::optional<bool> background;
  bool compares = false;
  bool json = false;
  const std::vector<Flag> flags = {
      {"ENGINE", "", "An engine file, or a TensorRT plan", Into(path)},
      {"--batch", "N", "Samples in each run (default: the profile's OPT)",
       [&](const std::string& text) { options.batch = ParseWhole(text, 1); }},
      {"--size", "N|HxW", "Which of the engine's several sizes to time (default: the first)",
       [&](const std::string& text) { options.size = ParseSize(text); }},
      {"--layers", "", "Also time each step", Sets(options.layers)},
      {"--compare", "", "Also time the engine's own model on ONNX Runtime, in turns", Sets(compares)},
      {"--seconds", "S", Format("How long to go on timing (default: {})", options.seconds),
       [&](const std::string& text) { seconds = ParseSeconds(text); }},
      {"--runs", "N", "Time exactly this many runs instead",
       [&](const std::string& text) { options.runs = ParseWhole(text, 1); }},
      {"--rate", "HZ", "Step at this rate, as a control loop does, and count the missed deadlines",
       [&](const std::string& text) { rate = ParseNumber(text, 0.01, 1e6); }},
      {"--background", "", "With --rate: compute a policy's next chunk while this one is played",
       [&](const std::string&) { background = true; }},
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

  if (background && !rate) Refuse("--background needs --rate");
  if (rate && (compares || options.layers || options.batch > 0 || options.size))
    Refuse("--rate excludes --compare, --layers, --batch and --size: time those apart");

  const Engine engine(path, load);
  PrintProgress(Format("timing {}", path.string()));
  if (rate) {
    const int steps =
        options.runs > 0 ? options.runs : static_cast<int>(std::clamp(options.seconds * *rate, 2.0, 1e9));
    const PacedReport report = BenchPaced(engine, {*rate, steps, background});
    json ? PrintJson(report, *rate, engine) : PrintReport(report, *rate, engine);
    return kFine;
  }
  load.as_source = true;
  const BenchComparison report =
      compares ? BenchInTurns(engine, Engine(path, load), options) : BenchComparison{Bench(engine, options)};
  if (json) {
    PrintJson(report, engine);
  } else {
    PrintReport(report, engine);
  }
  return kFine;
}

}  // namespace assay::cli
