// One loaded copy of ONNX Runtime, through its C API. A process may hold two: ours, and a user's for GPUs.
#pragma once

#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace assay {

// The version of the C API that we ask for. It is that of ONNX Runtime 1.18, and later ones only add to it.
inline constexpr int kOrtApiVersion = 18;

// A call that failed, in ONNX Runtime's words. Callers turn it into an Error.
class OrtFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename T>
using OrtOwned = std::unique_ptr<T, void (*)(T*)>;

// The library's OrtEnv is never released, since sessions may outlive static objects.
class OrtLibrary {
 public:
  // The library must have kOrtApiVersion.
  explicit OrtLibrary(const OrtApiBase& base);

  const OrtApi* operator->() const { return api_; }
  const OrtEnv* environment() const { return environment_; }
  const std::string& version() const { return version_; }

  // Releases the status, and throws OrtFailure unless it is null.
  void Check(OrtStatus* status) const;

  // Calls an API function whose last parameter receives a new object.
  template <typename T, typename Create, typename... Arguments>
  OrtOwned<T> Make(void (*release)(T*), Create create, Arguments... arguments) const {
    T* made = nullptr;
    Check(create(arguments..., &made));
    return {made, release};
  }

 private:
  const OrtApi* api_;
  std::string version_;
  OrtEnv* environment_ = nullptr;
};

// The CPU build that Assay links.
const OrtLibrary& OwnOrtLibrary();

}  // namespace assay
