// From PyTorch to an ONNX model that carries its recipe and PyTorch's own answers.
#pragma once

#include <filesystem>
#include <string>

#include "assay/build.h"
#include "assay/verdict.h"

namespace assay {

// Exports a checkpoint, a folder that transformers or LeRobot saved, "hf:OWNER/NAME" or "timm:NAME", in a
// Python process. Of the options it reads `checkpoint`, `recipe`, `labels`, `size`, `dynamic`, `batch`,
// `allow`, `require`, `threads` and `progress`.
//
// Throws on bad input. If a check fails, that is in the verdict, and nothing is written.
Verdict Export(const std::string& source, const std::filesystem::path& onnx,
               const BuildOptions& options = {});

// The second half of that, for Python code that has itself filled a folder with `assay_export`.
Verdict FinishExport(const std::filesystem::path& draft, const std::filesystem::path& onnx,
                     const BuildOptions& options = {});

}  // namespace assay
