#include "backends/onnxruntime/library.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"

namespace assay {
namespace {

// Microsoft's builds store an identifier in the home folder and send usage data as soon as an OrtEnv is made.
// Only this variable prevents that. It is set on loading, before any thread of ours can read it.
[[gnu::constructor]] void DisableTelemetry() { setenv("ORT_DISABLE_TELEMETRY", "1", /*replace=*/0); }

// Returns the message without the source path and C++ signature that ONNX Runtime puts before the cause.
std::string Cause(std::string message) {
  for (const std::string_view suffix : {".cc:", ".h:"}) {
    const size_t file = message.find(suffix);
    const size_t signature = message.find(") ", file);
    if (signature == std::string::npos) continue;
    const size_t path = message.rfind(' ', file) + 1;
    message.erase(path, signature + 2 - path);
  }
  std::ranges::replace(message, '\n', ' ');
  return message.substr(0, message.find_last_not_of(' ') + 1);
}

}  // namespace

OrtLibrary::OrtLibrary(const OrtApiBase& base)
    : api_(base.GetApi(kOrtApiVersion)), version_(base.GetVersionString()) {
  Expect(api_ != nullptr, "ONNX Runtime to have the API that its version promises");
  // Failures reach the user as errors, so its log stays silent.
  Check(api_->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "assay", &environment_));
  Check(api_->DisableTelemetryEvents(environment_));
}

void OrtLibrary::Check(OrtStatus* status) const {
  if (status == nullptr) return;
  const OrtOwned<OrtStatus> owned(status, api_->ReleaseStatus);
  throw OrtFailure(Cause(api_->GetErrorMessage(status)));
}

const OrtLibrary& OwnOrtLibrary() {
  static const auto* const kLibrary = new OrtLibrary(*OrtGetApiBase());
  return *kLibrary;
}

}  // namespace assay
