// Recognising a file by its content, so that a message can say what the user really gave us.
#pragma once

#include <filesystem>
#include <string_view>

namespace assay {

enum class FileKind {
  kUnknown,
  kEmpty,
  kEngine,
  kOnnx,
  kNpz,
  kNpy,
  kPicture,
  kVideo,
  kCheckpoint,
  kSafetensors,
  kTensorRtPlan,
  kHef,
  kTensorFlowLite,
  kHdf5,
  kLfsPointer,
  kWebPage,
  kZip,
  kGzip,
  kText,
};

// A few thousand bytes from the start of the file are enough.
FileKind KindOfBytes(std::string_view start);
FileKind KindOfFile(const std::filesystem::path& path);

// Throws "'PATH' is a Git LFS pointer, not `wanted`: fetch it with ...", where `wanted` is such as
// "an ONNX model".
[[noreturn]] void RefuseFile(const std::filesystem::path& path, FileKind kind, std::string_view wanted);

}  // namespace assay
