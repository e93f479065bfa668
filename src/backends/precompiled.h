// A stage that a vendor's compiler has built, and that the target cannot build again: a Hailo HEF.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace assay {

inline constexpr const char* kHailoBackend = "hailo";

// One of the stage's tensors, as the compiler knows it.
struct StreamInfo {
  std::string tensor;  // The name in the graph.
  std::string stream;  // The compiler's name. Empty for an output that no HAR has shown.
  std::string node;    // The name on the compiler's command line. A HEF keeps it as an original name.
  bool is_channels_first = false;  // A stream always has its channels last.
  std::array<float, 2> range{};    // As calibrated.
};

struct StreamFault {
  std::string tensor;
  std::string message;
  bool is_fault = true;  // False where the message only says why the stream could not be checked.
};

struct Precompiled {
  std::string architecture;  // Such as "hailo8l".
  std::vector<StreamInfo> inputs;
  std::vector<StreamInfo> outputs;
  std::string file;
};

// A Hailo-8 has all of an 8L's cores, and more.
inline bool RunsCodeFor(const std::string& chip, const std::string& architecture) {
  return chip == architecture || (chip == "hailo8" && architecture == "hailo8l");
}

}  // namespace assay
