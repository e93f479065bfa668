#include "lowering/calibration.h"

#include <algorithm>
#include <numeric>

#include "base/element_type.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "engine/pipeline.h"
#include "engine/pipeline_spec.h"
#include "kernels/convert.h"
#include "tasks/scores.h"

namespace assay {
namespace {

constexpr size_t kFewestSamples = 4;
constexpr size_t kEnoughHeldOut = 20;
constexpr size_t kMostHeldOut = 64;

// `weight` is the sample's share of all.
void AddChannels(const Tensor& tensor, bool is_last_axis, double weight, ChannelStatistics& statistics) {
  const int64_t channels = is_last_axis ? tensor.shape().back() : tensor.shape()[1];
  const float* values = tensor.values<float>().data();
  const auto factor =
      static_cast<float>(weight * static_cast<double>(channels) / static_cast<double>(tensor.size()));
  auto& [means, mean_squares, least, greatest, mean_row_peak] = statistics;
  for (std::vector<float>* list : {&means, &mean_squares, &least, &greatest}) list->resize(channels);
  if (!is_last_axis) {
    const int64_t run = tensor.size() / (tensor.shape()[0] * channels);
    for (int64_t i = 0; i * run < tensor.size(); ++i) {
      const float* plane = values + (i * run);
      const int64_t channel = i % channels;
      const Bounds extremes = ExtremesWithZero({1, run}, {plane});
      means[channel] += factor * std::reduce(plane, plane + run, 0.0F);
      mean_squares[channel] += factor * std::transform_reduce(plane, plane + run, plane, 0.0F);
      least[channel] = std::min(least[channel], extremes.low);
      greatest[channel] = std::max(greatest[channel], extremes.high);
    }
    return;
  }
  for (const float* row = values; row < values + tensor.size(); row += channels) {
    const Bounds extremes = ExtremesWithZero({1, channels}, {row});
    mean_row_peak += factor * std::max(-extremes.low, extremes.high);
    for (int64_t i = 0; i < channels; ++i) means[i] += factor * row[i];
    for (int64_t i = 0; i < channels; ++i) mean_squares[i] += factor * row[i] * row[i];
    for (int64_t i = 0; i < channels; ++i) least[i] = std::min(least[i], row[i]);
    for (int64_t i = 0; i < channels; ++i) greatest[i] = std::max(greatest[i], row[i]);
  }
}

// The graph, with the tensors to look at as its outputs.
Graph Tapped(const Graph& fixed, const std::set<std::string>& names) {
  std::vector<ValueId> taps;
  for (const std::string& name : names) {
    if (const ValueId id = fixed.Find(name); std::ranges::count(fixed.inputs, id) == 0) taps.push_back(id);
  }
  return ExtractSubgraph(fixed, fixed.inputs, taps.empty() ? fixed.outputs : taps);
}

Findings SettleRanges(const BoundModel& model, const std::map<std::string, Histogram>& histograms,
                      Quantization& quantization) {
  constexpr double kMuchClipping = 0.01;
  std::vector<std::string> dead;
  std::pair<double, std::string> clipping;
  const std::vector<std::string> ends = NamesOf(model.signature.outputs);
  for (const auto& [name, histogram] : histograms) {
    // What goes in or comes out is never clipped.
    const bool is_edge =
        std::ranges::count(ends, name) + std::ranges::count(model.fixed.inputs, model.fixed.Find(name)) > 0;
    const std::array<float, 2> range = quantization.ranges[name] =
        is_edge ? histogram.Extremes() : histogram.LeastErrorRange(quantization.is_symmetric);
    if (range[0] == range[1]) dead.push_back(name);
    clipping = std::max(clipping, {histogram.ShareOutside(range), name});
  }
  Findings findings = {
      {clipping.first > kMuchClipping ? CheckStatus::kWarn : CheckStatus::kPass,
       Format("the most clipping is {:.2g}% of '{}'", 100 * clipping.first, clipping.second)}};
  if (clipping.first == 0) findings.clear();
  if (!dead.empty())
    findings.push_back(
        Warn("the samples leave {} at zero throughout, so any other value there is lost", QuotedList(dead)));
  return findings;
}

}  // namespace

Tensor Jittered(const Tensor& constant, std::mt19937& random) {
  if (!IsFloat(constant.type())) return constant;
  Tensor result = constant.As(DataType::kFloat32).Clone();
  std::uniform_real_distribution<float> factor(0.7F, 1.3F);
  for (float& value : result.values<float>()) value *= factor(random);
  return result.As(constant.type());
}

SampleSource Cached(SampleSource source) {
  constexpr size_t kMostBytes = size_t{384} << 20;
  struct Cache {
    std::map<int64_t, NamedTensors> samples;
    size_t bytes = 0;
  };
  source.read = [read = source.read, cache = std::make_shared<Cache>()](int64_t index) {
    if (const auto found = cache->samples.find(index); found != cache->samples.end()) return found->second;
    NamedTensors sample = read(index);
    for (const auto& [name, tensor] : sample) cache->bytes += tensor.bytes().size();
    if (cache->bytes <= kMostBytes) cache->samples[index] = sample;
    return sample;
  };
  return source;
}

SampleSplit SplitSamples(const SampleSource& source) {
  const auto made_up = std::ranges::find(source.findings, CheckStatus::kFail, &Finding::status);
  if (made_up != source.findings.end()) return {.findings = {*made_up}};
  std::set<std::string> seen;
  std::map<std::string, std::set<std::string>> by_input;
  std::vector<int64_t> distinct;
  for (int64_t index = 0; index < source.count; ++index) {
    PollInterrupt();
    std::string hashes;
    for (const auto& [name, tensor] : source.read(index)) {
      const std::string hash = HashOf(BytesOf(tensor));
      by_input[name].insert(hash);
      hashes += hash;
    }
    if (seen.insert(hashes).second) distinct.push_back(index);
  }
  SampleSplit split;
  if (distinct.size() < kFewestSamples) {
    split.findings = {
        Fail("of {}, only {} distinct: ranges from so few would not hold for other data. Give at least {}, "
             "and better a hundred, like those that the engine will see",
             Counted(source.count, "sample"),
             distinct.size() == 1 ? "1 is" : Format("{} are", distinct.size()), kFewestSamples)};
    return split;
  }
  const size_t period = std::max<size_t>(2, distinct.size() / kMostHeldOut);
  for (size_t i = 0; i < distinct.size(); ++i)
    (i % period == 1 ? split.held_out : split.calibration).push_back(distinct[i]);

  const std::string summary = Format(
      "{} distinct samples{}: {} set the ranges, and {} are held out", distinct.size(),
      std::ssize(distinct) < source.count ? Format(" ({} are copies)", source.count - std::ssize(distinct))
                                          : "",
      split.calibration.size(), split.held_out.size());
  if (source.generated) {
    split.findings.push_back(
        Warn("the ranges come from generated data: real samples, given with --samples, say more"));
  } else if (split.held_out.size() < kEnoughHeldOut) {
    split.findings.push_back(
        Warn("{}, which is too few to trust the drop: give {} or more", summary, 2 * kEnoughHeldOut));
  } else {
    split.findings.push_back(Pass("{}", summary));
  }
  for (const Finding& finding : source.findings)
    split.findings.push_back({split.findings[0].status, finding.message});
  for (const auto& [name, hashes] : by_input) {
    if (hashes.size() > 1) continue;
    split.constant_inputs.insert(name);
    split.findings.push_back({split.findings[0].status,
                              Format("'{}' is constant, so it is calibrated within 30% of its value", name)});
  }
  return split;
}

Calibration Calibrate(const BoundModel& model, const SampleSource& source, const SampleSplit& split,
                      int threads, const std::function<void()>& advance, Quantization& quantization) {
  const Graph& fixed = model.fixed;
  const auto key_of = [](const Node& layer) {
    return std::pair(layer.inputs[0], !layer.op.starts_with("Conv"));
  };
  Calibration calibration;
  std::vector<const Node*> layers;
  std::set<std::string> names = quantization.tensors;
  for (const Node& node : fixed.nodes) {
    if (node.Output() == kNoValue || !quantization.layers.contains(fixed.values[node.Output()].name))
      continue;
    layers.push_back(&node);
    names.insert(fixed.values[node.inputs[0]].name);
    calibration.channels[key_of(node)];
  }
  const auto pool = std::make_shared<ThreadPool>(threads);
  const Graph tapped = Tapped(fixed, names);
  const Pipeline pipeline(tapped, SpecOfPart(tapped, kMixedBackend), {.threads = threads, .pool = pool});

  // Each job has its own histogram or statistics, so threads can share them out.
  std::map<std::string, Histogram> histograms;
  NamedTensors seen;
  std::vector<std::function<void()>> jobs;
  for (const std::string& name : names)
    jobs.emplace_back([&, &histogram = histograms[name]] { histogram.Add(seen.at(name).values<float>()); });
  for (auto& entry : calibration.channels) {
    jobs.emplace_back([&] {
      AddChannels(seen.at(fixed.values[entry.first.first].name), entry.first.second,
                  1.0 / static_cast<double>(split.calibration.size()), entry.second);
    });
  }
  std::mt19937 random(split.calibration.size());
  for (const int64_t index : split.calibration) {
    seen = source.read(index);
    for (const std::string& name : split.constant_inputs) seen[name] = Jittered(seen[name], random);
    seen.merge(pipeline.Run(seen));
    Team(*pool).ForEach(std::ssize(jobs), [&](int64_t job, int /*worker*/) { jobs[job](); });
    advance();
  }
  for (const Node* layer : layers) {
    const std::vector<float>& means = calibration.channels.at(key_of(*layer)).means;
    if (AllFinite(means)) quantization.layers[fixed.values[layer->Output()].name] = means;
  }
  calibration.findings = SettleRanges(model, histograms, quantization);
  for (const auto& [name, histogram] : histograms)
    calibration.errors[name] = histogram.RelativeError(quantization.ranges.at(name));
  return calibration;
}

}  // namespace assay
