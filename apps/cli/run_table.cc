#include "cli/run_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "cli/describe.h"

namespace assay::cli {
namespace {

Row Heading() { return {"input", "load ms", "  run ms", "result"}; }

std::string NameOf(const Job& job) {
  return job.frame ? Format("{} #{}", job.input.string(), job.frame->index) : job.input.string();
}

std::vector<std::string> BoxLines(const std::vector<Box>& boxes) {
  Table table("ll");
  for (const Box& box : boxes) table.Fit({box.label});
  std::vector<std::string> lines;
  for (const Box& box : boxes) {
    const auto [left, top, right, bottom] = box.xyxy;
    const std::string corners = Format("[{:.0f}, {:.0f}, {:.0f}, {:.0f}]", left, top, right, bottom);
    lines.push_back(Format("{:.3f}  {}", box.score, table.Line({box.label, corners})));
    if (box.rotated)
      lines.back() += Format("  turned by {:.0f} degrees", box.rotated->angle * 180 / std::numbers::pi);
    if (box.track.value_or(kNoTrack) != kNoTrack) lines.back() += Format("  track {}", *box.track);
  }
  return lines;
}

std::string LabelOf(int index, const Mask& mask, const std::vector<std::string>& labels) {
  if (std::ssize(labels) == mask.class_count) return labels.at(index);
  if (mask.class_count != 2) return Format("class {}", index);
  if (index == 0) return "background";
  return labels.empty() ? "foreground" : labels.front();
}

// The share of the picture that each class covers.
std::string MaskLine(const Mask& mask, const std::vector<std::string>& labels) {
  std::array<int64_t, 256> pixels{};
  for (const uint8_t index : mask.classes) ++pixels[index];
  std::string line;
  for (int index = 0; index < std::ssize(pixels); ++index) {
    if (pixels[index] == 0) continue;
    const double percent =
        100 * static_cast<double>(pixels[index]) / static_cast<double>(mask.classes.size());
    line += Format("{}{} {:.1f}%", line.empty() ? "" : ", ", LabelOf(index, mask, labels), percent);
  }
  return line;
}

std::string DepthLine(const DepthMap& depth) {
  float least = INFINITY;
  float greatest = -INFINITY;
  for (const float value : depth.values) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return Format("{} from {:.3g} to {:.3g}", depth.is_inverse ? "inverse depth" : "depth", least, greatest);
}

std::vector<std::string> ResultLines(const Result& result, const std::vector<std::string>& labels) {
  std::vector<std::string> lines = BoxLines(result.boxes);
  for (const ClassScore& entry : result.classes)
    lines.push_back(Format("{:.3f}  {}", entry.score, entry.label));
  if (TraitsOf(result.task).has_mask) lines.push_back(MaskLine(result.mask, labels));
  if (TraitsOf(result.task).has_depth) lines.push_back(DepthLine(result.depth));
  if (!result.embedding.empty())
    lines.push_back(Format("an embedding of {} values", result.embedding.size()));
  if (lines.empty() && (TraitsOf(result.task).draws() || result.tensors.empty()))
    lines.emplace_back("nothing found");
  for (const auto& [name, tensor] : result.tensors)
    lines.push_back(Describe({name, tensor.type(), tensor.shape()}));
  return lines;
}

}  // namespace

RunTable::RunTable(std::span<const Job> jobs, std::vector<std::string> labels) : labels_(std::move(labels)) {
  table_.Fit(Heading());
  for (const Job& job : jobs) table_.Fit({NameOf(job)});
}

void RunTable::Print(const Job& job, const Outcome& outcome) {
  if (!has_heading_) PrintLine(table_.Line(Heading()));
  has_heading_ = true;

  Row row = {NameOf(job), Format("{:.1f}", outcome.load_ms), Format("{:.1f}", outcome.run_ms), ""};
  for (const std::string& line : ResultLines(outcome.result, labels_)) {
    row.back() = line;
    PrintLine(table_.Line(row));
    row.assign(row.size(), "");
  }
}

}  // namespace assay::cli
