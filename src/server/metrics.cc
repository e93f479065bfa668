#include "server/metrics.h"

#include "base/error.h"
#include "base/memory.h"
#include "server/message.h"

namespace assay::server {
namespace {

std::string Label(const std::string& model) {
  std::string text = "model=\"";
  for (const char c : model) {
    if (c == '"' || c == '\\' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

std::string Heading(std::string_view name, std::string_view type, std::string_view help) {
  return Format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

}  // namespace

void Metrics::Count(const std::string& model, int status, double seconds) {
  const std::scoped_lock lock(mutex_);
  ++replies_[{model, status}];
  if (model.empty() || status != kOk) return;
  Times& times = times_[model];
  ++times.count;
  times.sum += seconds;
  for (size_t i = 0; i < kBounds.size(); ++i) times.within[i] += seconds <= kBounds[i] ? 1 : 0;
}

std::string Metrics::Format(const std::map<std::string, const Batcher*>& loaded) const {
  using assay::Format;
  const std::scoped_lock lock(mutex_);
  std::string text =
      Heading("assay_requests_total", "counter", "Replies. Only infer and predict have a model.");
  for (const auto& [key, count] : replies_)
    text += Format("assay_requests_total{{{},code=\"{}\"}} {}\n", Label(key.first), key.second, count);

  text += Heading("assay_request_seconds", "histogram", "From a request's first line to its result.");
  for (const auto& [model, times] : times_) {
    for (size_t i = 0; i < kBounds.size(); ++i)
      text += Format("assay_request_seconds_bucket{{{},le=\"{}\"}} {}\n", Label(model), kBounds[i],
                     times.within[i]);
    text += Format(
        "assay_request_seconds_bucket{{{0},le=\"+Inf\"}} {1}\nassay_request_seconds_sum{{{0}}} {2}\n"
        "assay_request_seconds_count{{{0}}} {1}\n",
        Label(model), times.count, times.sum);
  }
  const auto add = [&](std::string_view name, std::string_view type, std::string_view help, auto read) {
    text += Heading(name, type, help);
    for (const auto& [model, batcher] : loaded)
      text += Format("{}{{{}}} {}\n", name, Label(model), (batcher->*read)());
  };
  add("assay_queue_length", "gauge", "Requests that wait for a worker.", &Batcher::waiting);
  add("assay_batches_total", "counter", "Runs of the engine.", &Batcher::batches);
  add("assay_samples_total", "counter", "Samples in those runs.", &Batcher::samples);
  return text + Heading("process_resident_memory_bytes", "gauge", "Resident memory.") +
         Format("process_resident_memory_bytes {}\n", MemoryOfProcess("VmRSS"));
}

}  // namespace assay::server
