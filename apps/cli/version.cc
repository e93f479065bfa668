// assay --version
#include "assay/inspect.h"
#include "cli/commands.h"
#include "cli/json.h"

namespace assay::cli {

ExitStatus VersionCommand(Words words) {
  int threads = 0;  // Nothing runs here, but a script may give every command the same flags.
  bool json = false;
  if (!ParseFlags({"assay --version", "Shows the version and the back ends.", "--json"},
                  {ThreadsFlag(threads), JsonFlag(json)}, words)) {
    return kFine;
  }
  const std::vector<BackendInfo> backends = ListBackends();
  if (json) {
    PrintJson(Version(), backends);
    return kFine;
  }
  std::vector<Row> rows;
  for (const BackendInfo& backend : backends) {
    rows.push_back({backend.name, backend.present ? "present" : "absent", backend.detail});
  }
  PrintLine(Format("assay {}", Version()));
  PrintTable("lll", rows, "  ");
  return kFine;
}

}  // namespace assay::cli
