// All that Hailo's compiler is given: a model, a calibration set and three commands, in one folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "assay/build.h"
#include "lowering/lowering.h"
#include "verify/bound_model.h"

namespace assay {

// The files are named after `network`, and the commands run in their folder.
struct CompilerJob {
  // It ends in a hash of the model, its shapes and its inputs' ranges, so that a HEF's own names say what it
  // was made from.
  std::string network;
  Precompiled target;  // Without its file yet.
  Graph graph;
  std::string model_script;  // Its text, or empty.

  std::string Model() const { return network + ".onnx"; }
  std::string CalibrationSet() const { return network + "_calibration.npz"; }
  std::string ModelScript() const { return network + "_script.alls"; }
  std::string OptimizerLog() const { return network + "_optimize.log"; }  // As compile.sh keeps it.
  std::string Parsed() const { return network + ".har"; }
  std::string Optimized() const { return network + "_optimized.har"; }

  // hailo parser, optimize and compiler. The parser may offer to add NMS, or to cut the model elsewhere, and
  // must be answered no.
  std::vector<std::vector<std::string>> Commands() const;
};

// `lowering` is what HailoDevice::Simulate returned.
CompilerJob MakeCompilerJob(const BoundModel& model, const Lowering& lowering, const HailoOptions& options);

// Writes the model, and the commands as compile.sh. Throws if that would replace another
// compile.sh.
void WriteCompilerJob(const CompilerJob& job, const std::filesystem::path& folder);

// With fewer, Hailo's optimiser does not fine-tune.
inline constexpr int64_t kSamplesToFineTune = 1024;

// Writes an .npz with an NHWC array under each of the compiler's input names. Returns the count of samples.
int64_t WriteCalibrationSet(const BoundModel& model, const CompilerJob& job,
                            const std::filesystem::path& samples, const std::filesystem::path& folder);

}  // namespace assay
