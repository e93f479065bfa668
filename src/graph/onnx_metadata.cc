#include <absl/strings/escaping.h>

#include "base/error.h"
#include "graph/onnx.h"
#include "graph/proto.h"

namespace assay {

// Protobuf merges messages that follow each other.
void AppendMetadata(std::string& onnx, const std::map<std::string, std::string>& entries) {
  onnx::ModelProto more;
  for (const auto& [key, value] : entries) {
    onnx::StringStringEntryProto& entry = *more.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  onnx += more.SerializeAsString();
}

std::string ToBase64(std::string_view bytes) { return absl::Base64Escape(bytes); }

std::string FromBase64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes)) ThrowInvalid("it is not Base64: encode or export it again");
  return bytes;
}

}  // namespace assay
