#include "cli/describe.h"

#include "cli/console.h"

namespace assay::cli {

void PrintChecks(const Verdict& verdict) {
  Table table("lll");
  for (const Check& check : verdict.checks) table.Fit({std::string(NameOf(check.status)), check.name});
  for (const Check& check : verdict.checks) {
    const std::string status(check.status == CheckStatus::kFail ? "FAIL" : NameOf(check.status));
    const std::vector<std::string> lines = Lines(check.message);
    PrintLine("  " + table.Line({status, check.name, lines.empty() ? "" : lines.front()}));
    for (size_t i = 1; i < lines.size(); ++i) PrintLine("  " + table.Line({"", lines[i]}));
  }
}

std::string Describe(const BatchProfile& batch) {
  return batch.min == batch.max ? Format("{}", batch.opt)
                                : Format("{},{},{}", batch.min, batch.opt, batch.max);
}

std::string Describe(const TensorInfo& tensor) {
  return Format("{} {} {}", tensor.name, NameOf(tensor.type), ToString(tensor.shape));
}

}  // namespace assay::cli
