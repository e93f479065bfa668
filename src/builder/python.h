// Running the `assay_export` package, in whichever Python has PyTorch.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "assay/build.h"
#include "base/process.h"

namespace assay {

// One process of the package.
class PythonRun {
 public:
  // An empty `python` is the active environment's. `needs` is the library that it must have, for a message.
  PythonRun(const std::string& python, std::string_view needs, const std::vector<std::string>& arguments,
            const ProcessOptions& options = {});

  const Process& process() const { return *process_; }

  // Waits, and throws what Python refused, unless it wrote `result`. `failure` says what it then did not do.
  void Finish(const std::filesystem::path& result, std::string_view failure);

 private:
  std::string python_;
  std::unique_ptr<Process> process_;
};

// Whether it is something that must be exported first. A file that is missing is not.
bool IsCheckpoint(const std::filesystem::path& model);

// The name that the ONNX file of a checkpoint, or of "timm:NAME", gets.
std::string OnnxNameFor(const std::string& source);

// Fills `draft` for FinishExport, with a model of that file name. Throws what Python refuses.
void DraftInPython(const std::string& source, const std::filesystem::path& draft, const std::string& name,
                   const BuildOptions& options);

}  // namespace assay
