// Running the `assay_export` package, in whichever Python has PyTorch.
#pragma once

#include <filesystem>
#include <string>

#include "assay/build.h"

namespace assay {

// Whether it is something that must be exported first. A file that is missing is not.
bool IsCheckpoint(const std::filesystem::path& model);

// The name that the ONNX file of a checkpoint, or of "timm:NAME", gets.
std::string OnnxNameFor(const std::string& source);

// Fills `draft` for FinishExport, with a model of that file name. Throws what Python refuses.
void DraftInPython(const std::string& source, const std::filesystem::path& draft, const std::string& name,
                   const BuildOptions& options);

}  // namespace assay
