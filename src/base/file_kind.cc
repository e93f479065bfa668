#include "base/file_kind.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"

namespace assay {
namespace {

using std::string_view_literals::operator""sv;

struct Signature {
  size_t offset;
  std::string_view bytes;
  FileKind kind;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "version https://git-lfs", FileKind::kLfsPointer},
    {0, "\x93NUMPY", FileKind::kNpy},
    {0, "\xFF\xD8\xFF", FileKind::kPicture},
    {0, "\x89PNG", FileKind::kPicture},
    {0, "GIF8", FileKind::kPicture},
    {0, "II*\0"sv, FileKind::kPicture},
    {0, "MM\0*"sv, FileKind::kPicture},
    {8, "WEBP", FileKind::kPicture},
    {4, "ftyp", FileKind::kVideo},
    {8, "AVI ", FileKind::kVideo},
    {0, "\x1A\x45\xDF\xA3", FileKind::kVideo},
    {0, "ftrt", FileKind::kTensorRtPlan},
    {0, "ptrt", FileKind::kTensorRtPlan},
    {4, "{\"description\"", FileKind::kTensorRtPlan},  // Ultralytics puts JSON before the plan.
    {0, "\x01HEF", FileKind::kHef},
    {4, "TFL3", FileKind::kTensorFlowLite},
    {0, "\x89HDF", FileKind::kHdf5},
    {0, "\x80\x02", FileKind::kCheckpoint},  // A pickle, by its protocol.
    {0, "\x80\x03", FileKind::kCheckpoint},
    {0, "\x80\x04", FileKind::kCheckpoint},
    {0, "\x80\x05", FileKind::kCheckpoint},
    {4, "\0\0\0\0{"sv, FileKind::kSafetensors},
    {0, "\x1F\x8B", FileKind::kGzip},
    {0, "<!DOCTYPE", FileKind::kWebPage},
    {0, "<!doctype", FileKind::kWebPage},
    {0, "<html", FileKind::kWebPage},
});

// By the name of the first member, which follows a 30-byte header.
FileKind KindOfZip(std::string_view start) {
  constexpr size_t kHeader = 30;
  if (start.size() < kHeader) return FileKind::kZip;
  const std::string_view name = start.substr(kHeader, static_cast<unsigned char>(start[26]));
  if (name == "manifest.json") return FileKind::kEngine;
  if (name.ends_with(".npy")) return FileKind::kNpz;
  if (name.ends_with(".pkl") || name.find("/data/") != std::string_view::npos) return FileKind::kCheckpoint;
  return FileKind::kZip;
}

struct Description {
  FileKind kind;
  std::string_view what;
  std::string_view advice;
};

constexpr std::string_view kFromPyTorch = "make an engine from it with `assay build`";
constexpr std::string_view kUseOriginal = "build from the ONNX file that it was made from";
constexpr auto kDescriptions = std::to_array<Description>({
    {FileKind::kUnknown, "a file of an unknown kind", "check its name, or copy it again"},
    {FileKind::kEmpty, "an empty file", "copy or make it again"},
    {FileKind::kEngine, "an Assay engine", "use it with `assay run`"},
    {FileKind::kOnnx, "an ONNX model", "make an engine from it with `assay build`"},
    {FileKind::kNpz, "a NumPy .npz file", ""},
    {FileKind::kNpy, "a single NumPy array", "save it by name, with numpy.savez(FILE, NAME=array)"},
    {FileKind::kPicture, "a picture", ""},
    {FileKind::kVideo, "a video or another media container", ""},
    {FileKind::kCheckpoint, "a PyTorch checkpoint", kFromPyTorch},
    {FileKind::kSafetensors, "a safetensors checkpoint", kFromPyTorch},
    {FileKind::kTensorRtPlan, "a TensorRT plan", kUseOriginal},
    {FileKind::kHef, "a Hailo HEF", kUseOriginal},
    {FileKind::kTensorFlowLite, "a TensorFlow Lite model", "convert it with tf2onnx"},
    {FileKind::kHdf5, "an HDF5 file, such as Keras saves", "export the model to ONNX, and build from that"},
    {FileKind::kLfsPointer, "a Git LFS pointer", "fetch the real file with `git lfs pull`"},
    {FileKind::kWebPage, "a web page", "download the raw file"},
    {FileKind::kZip, "a ZIP archive", "unpack it first"},
    {FileKind::kGzip, "a gzip archive", "unpack it first"},
    {FileKind::kText, "a text file", ""},
});

}  // namespace

FileKind KindOfBytes(std::string_view start) {
  if (start.empty()) return FileKind::kEmpty;
  if (start.starts_with("PK\x03\x04")) return KindOfZip(start);
  // A ModelProto opens with its IR version: field 1, a small number, then another field's tag.
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(start[i]); };
  if (start.size() > 2 && byte(0) == 0x08 && byte(1) > 0 && byte(1) < 32 && byte(2) >= 0x12) {
    return FileKind::kOnnx;
  }
  for (const Signature& signature : kSignatures) {
    if (start.size() > signature.offset && start.substr(signature.offset).starts_with(signature.bytes)) {
      return signature.kind;
    }
  }
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; };
  if (std::ranges::none_of(start, is_control)) return FileKind::kText;
  return start.starts_with("BM") ? FileKind::kPicture : FileKind::kUnknown;
}

FileKind KindOfFile(const std::filesystem::path& path) { return KindOfBytes(ReadFileStart(path, 4096)); }

void RefuseFile(const std::filesystem::path& path, FileKind kind, std::string_view wanted) {
  const auto* found = std::ranges::find(kDescriptions, kind, &Description::kind);
  const auto& [same, what, advice] = found == kDescriptions.end() ? kDescriptions.front() : *found;
  ThrowInvalid("'{}' is {}, not {}: {}", path.string(), what, wanted,
               advice.empty() ? "check its name, and the order of the arguments" : advice);
}

}  // namespace assay
