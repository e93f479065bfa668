#include "cli/describe.h"

#include <algorithm>

#include "cli/console.h"

namespace assay::cli {
namespace {

// For a single input, the check's own message has both figures.
std::vector<std::string> SensitivityLines(const Verdict& verdict) {
  if (verdict.sensitivity.size() < 2) return {};
  std::vector<Row> rows = {{"input", "model", "engine"}};
  for (const auto& [input, model, engine] : verdict.sensitivity)
    rows.push_back({input, Format("{:.2g}", model), Format("{:.2g}", engine)});
  Table table("lrr");
  for (const Row& row : rows) table.Fit(row);
  std::vector<std::string> lines;
  for (const Row& row : rows) lines.push_back(table.Line(row));
  return lines;
}

}  // namespace

void PrintChecks(const Verdict& verdict, Skips skips) {
  const bool folds = skips == Skips::kFolded &&
                     std::ranges::count(verdict.checks, CheckStatus::kSkipped, &Check::status) > 1;
  std::string folded;
  Table table("lll");
  for (const Check& check : verdict.checks) table.Fit({std::string(NameOf(check.status)), check.name});
  for (const Check& check : verdict.checks) {
    if (folds && check.status == CheckStatus::kSkipped) {
      folded += (folded.empty() ? "" : ", ") + check.name;
      continue;
    }
    const std::string status(check.status == CheckStatus::kFail ? "FAIL" : NameOf(check.status));
    std::vector<std::string> lines = Lines(check.message);
    if (check.name == "sensitivity") std::ranges::move(SensitivityLines(verdict), std::back_inserter(lines));
    PrintLine("  " + table.Line({status, check.name, lines.empty() ? "" : lines.front()}));
    for (size_t i = 1; i < lines.size(); ++i) PrintLine("  " + table.Line({"", lines[i]}));
  }
  if (folds) PrintLine(Format("  {}  {}; --verbose says why", NameOf(CheckStatus::kSkipped), folded));
}

std::string Describe(const BatchProfile& batch) {
  return batch.min == batch.max ? Format("{}", batch.opt)
                                : Format("{},{},{}", batch.min, batch.opt, batch.max);
}

std::string Describe(const std::vector<SizeInfo>& sizes) {
  std::string text;
  for (const SizeInfo& one : sizes)
    text += Format("{}{}x{}", text.empty() ? "" : ", ", one.size.height, one.size.width);
  return text;
}

std::string Describe(const TensorInfo& tensor) {
  return Format("{} {} {}", tensor.name, NameOf(tensor.type), ToString(tensor.shape));
}

}  // namespace assay::cli
