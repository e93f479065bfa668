// Times Assay's `cpu` back end beside ONNX Runtime.
//
// A machine's speed drifts, so the two take turns in one process, and only their ratio means much.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <thread>

#include "assay/assay.h"
#include "cli/command_line.h"
#include "cli/console.h"
#include "cli/values.h"
#include "peer.h"

namespace assay::bench {
namespace {

using cli::Format;
using Clock = std::chrono::steady_clock;

// The build has held the engine to strict parity with the unoptimised graph. This bound only shows that the
// two timed programs do the same job, so it leaves room for FP16 and for ONNX Runtime's own rewrites.
constexpr double kMostDifference = 2e-2;
constexpr int kLeastTurns = 3;
constexpr int kTurnsOfFastModels = 10;

struct Request {
  std::vector<std::filesystem::path> models;
  std::filesystem::path engines;
  std::string recipe;
  std::optional<Size> size;
  double seconds = 10;
  int threads = 0;
};

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Workers spin for a while after a run, and would take cores from whoever is timed next.
void WaitUntilIdle() {
  constexpr std::chrono::milliseconds kNap(20);
  constexpr std::clock_t kIdle = CLOCKS_PER_SEC / 1000;
  for (int naps = 0; naps < 100; ++naps) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(kNap);
    if (std::clock() - before < kIdle) return;
  }
}

struct Contender {
  std::function<void()> run;
  std::vector<double> milliseconds;  // In rising order.

  void TakeTurn(double seconds) {
    WaitUntilIdle();
    const Clock::time_point turn = Clock::now();
    do {
      const Clock::time_point start = Clock::now();
      run();
      milliseconds.push_back(1000 * SecondsSince(start));
    } while (SecondsSince(turn) < seconds);
    std::ranges::sort(milliseconds);
  }

  double Least() const { return milliseconds.front(); }
  double Median() const {
    return (milliseconds[(milliseconds.size() - 1) / 2] + milliseconds[milliseconds.size() / 2]) / 2;
  }
};

// The largest difference over the output's peak, in the worst output. Infinite if they cannot be compared.
double Difference(const NamedTensors& expected, const NamedTensors& actual) {
  double worst = 0;
  for (const auto& [name, tensor] : expected) {
    if (!actual.contains(name) || actual.at(name).shape() != tensor.shape()) return INFINITY;
    const Tensor theirs = tensor.As(DataType::kFloat64);
    const Tensor ours = actual.at(name).As(DataType::kFloat64);
    double peak = 0;
    double largest = 0;
    auto our_value = ours.values<double>().begin();
    for (const double their_value : theirs.values<double>()) {
      const double difference = std::abs(their_value - *our_value++);
      if (!std::isfinite(difference)) return INFINITY;
      peak = std::max(peak, std::abs(their_value));
      largest = std::max(largest, difference);
    }
    if (largest > 0) worst = std::max(worst, largest / peak);
  }
  return worst;
}

bool LeavesSizeOpen(const ModelInfo& model) {
  return std::ranges::any_of(model.inputs, [](const TensorInfo& input) {
    return input.shape.size() >= 4 && std::count(input.shape.begin() + 1, input.shape.end(), kOpen) > 0;
  });
}

// Nothing, after saying why, if the answers are wrong: the speed of those does not count.
std::optional<cli::Row> Compare(const std::filesystem::path& path, const Request& request) {
  const std::string name = path.stem();
  const auto progress = [&](const std::string& step) { cli::PrintProgress(Format("{}: {}", name, step)); };
  const ModelInfo model = Inspect(path).model;
  const std::filesystem::path engine_path = request.engines / (name + ".assay");
  const BuildReport built = Build(path, engine_path,
                                  {.recipe = request.recipe,
                                   .backend = "cpu",
                                   .size = LeavesSizeOpen(model) ? request.size : std::nullopt,
                                   .threads = request.threads,
                                   .progress = progress});
  for (const Check& check : built.engine.verdict.checks) {
    if (check.status == CheckStatus::kFail)
      cli::PrintError(Format("{}: {}: {}", name, check.name, check.message));
  }
  if (!built.engine.verdict.passed()) return std::nullopt;

  const Engine engine(engine_path, {.threads = request.threads, .warn = cli::PrintWarning});
  NamedTensors inputs = GenerateInputs(engine, engine.info().batch.opt);
  for (const TensorInfo& input : model.inputs) inputs.at(input.name) = inputs.at(input.name).As(input.type);
  Peer peer(path, inputs, engine.threads());

  progress("comparing answers");
  peer.Run();
  const double difference = Difference(peer.Outputs(), engine.Run(inputs));
  if (difference > kMostDifference) {
    cli::PrintError(Format("{}: the answers differ by {:.1e} of their peak", name, difference));
    return std::nullopt;
  }

  progress("timing");
  Contender ours = {.run = [&] { engine.Run(inputs); }};
  Contender theirs = {.run = [&] { peer.Run(); }};
  const Clock::time_point start = Clock::now();
  for (int turn = 0; turn < kLeastTurns || SecondsSince(start) < request.seconds; ++turn) {
    for (Contender* contender : {&ours, &theirs})
      contender->TakeTurn(request.seconds / kTurnsOfFastModels / 2);
  }
  const auto fixed = [](double value) { return Format("{:.2f}", value); };
  return cli::Row{name,
                  Format("{}", engine.threads()),
                  fixed(ours.Median()),
                  fixed(ours.Least()),
                  fixed(theirs.Median()),
                  fixed(theirs.Least()),
                  fixed(theirs.Median() / ours.Median()) + "x",
                  fixed(theirs.Least() / ours.Least()) + "x",
                  Format("{:.0e}", difference)};
}

cli::ExitStatus CompareAll(cli::Words words) {
  Request request;
  const std::vector<cli::Flag> flags = {
      {.names = "MODEL",
       .help = "ONNX files",
       .take = [&](const std::string& text) { request.models.emplace_back(text); },
       .repeats = true},
      {.names = "--engines",
       .value = "FOLDER",
       .help = "Where the engines are built and kept",
       .take = cli::Into(request.engines),
       .required = true},
      {"--recipe", "FILE|PRESET", "As for `assay build`", cli::Into(request.recipe)},
      {"--size", "N|HxW", "For those models that leave height and width open",
       [&](const std::string& text) { request.size = cli::ParseSize(text); }},
      {"--seconds", "S", Format("How long to time each model (default: {})", request.seconds),
       [&](const std::string& text) { request.seconds = cli::ParseSeconds(text); }},
      cli::ThreadsFlag(request.threads),
  };
  if (!cli::ParseFlags({"assay-compare", "Times Assay's cpu back end beside ONNX Runtime.",
                        "model.onnx --engines build/engines"},
                       flags, words))
    return cli::kFine;

  std::vector<cli::Row> rows = {
      {"", "", "Assay ms", "", "ORT ms", "", "speed-up"},
      {"model", "threads", "median", "min", "median", "min", "median", "min", "difference"}};
  cli::ExitStatus status = cli::kFine;
  for (const std::filesystem::path& model : request.models) {
    // One bad model should not cost the minutes that were spent on the others.
    status = std::max(status, cli::Guarded([&] {
                        const std::optional<cli::Row> row = Compare(model, request);
                        if (row) rows.push_back(*row);
                        return row ? cli::kFine : cli::kCheckFailed;
                      }));
  }
  cli::PrintLine(Format("Assay {} beside ONNX Runtime (ORT) {}", Version(), Peer::Version()));
  cli::PrintTable("lrrrrrrrr", rows);
  return status;
}

}  // namespace
}  // namespace assay::bench

int main(int argc, char** argv) {
  return assay::cli::Guarded(
      [&] { return assay::bench::CompareAll(std::vector<std::string>(argv + 1, argv + argc)); });
}
