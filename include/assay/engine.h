// Loading and running an engine file.
//
//   const assay::Engine engine("yolo.assay");
//   const assay::Picture picture = assay::ReadPicture("street.jpg");
//   for (const assay::Box& box : engine.Run(picture).boxes) std::cout << box.label << '\n';
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/picture.h"
#include "assay/result.h"
#include "assay/tensor.h"
#include "assay/verdict.h"

namespace assay {

struct Size {
  int height = 0;
  int width = 0;

  bool operator==(const Size&) const = default;
};

// The batch sizes that an engine runs in one go. Other counts are split or padded to fit.
struct BatchProfile {
  int min = 1;
  int opt = 1;  // The size that the back end was chosen for.
  int max = 1;

  bool operator==(const BatchProfile&) const = default;
};

// A part of the model, and the back end that runs it.
struct StageInfo {
  std::string backend;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> nodes;  // Listed where the stage stands in for our own kernels.
};

// One of an engine's several input sizes.
struct SizeInfo {
  Size size;
  std::string backend;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

struct EngineInfo {
  int format = 0;       // The engine file's format version.
  std::string version;  // The Assay that built it.
  std::string model;    // The model's file name.
  std::string model_hash;
  std::string precision = "fp32";  // What Assay lowered the model to, if anything.
  std::string backend;
  std::string backend_reason;  // Why that back end, as a sentence.
  std::vector<StageInfo> stages;
  BatchProfile batch;
  std::vector<TensorInfo> inputs;  // The first dimension is kOpen where the batch may vary.
  std::vector<TensorInfo> outputs;
  std::optional<Task> task;  // Empty without a recipe: the engine then takes only tensors.
  std::vector<std::string> labels;
  std::string recipe;  // As TOML.
  Verdict verdict;
  // Empty unless there are several. The verdict is then of them all, and the other fields are of the first.
  std::vector<SizeInfo> sizes;
};

// One step of a run, for profiling.
struct StepTime {
  std::string name;       // The model's own name for the layer.
  std::string operation;  // Such as "Conv 3x3 winograd4 +relu".
  Shape shape;            // Of its output.
  double flops = 0;       // As the model defines the layer, however few the kernel needs.
  double milliseconds = 0;
  std::string
      type;  // The step's precision: "int8", "float16" or "float32". Empty if the back end does not say.
};

struct LoadOptions {
  int threads = 0;  // 0: the cores that this process may use, by affinity and container quota.
  // Told what a user should know, such as that the engine was never verified. Unset: standard error.
  std::function<void(const std::string&)> warn;
  // For a TensorRT plan, which has no recipe of ours: a TOML file or a preset's name.
  std::string recipe;
  bool as_source =
      false;  // Run the model in it as it was given, on ONNX Runtime, to compare the engine with.
  bool always_replays = false;  // Replay the examples even where the verdict covers this target.
};

// Safe to share between threads, and cheap to copy.
class Engine {
 public:
  // Where the verdict does not cover this processor or this version, the recorded examples are replayed
  // first. If they come out wrong, the error is of the kind kFailedCheck.
  explicit Engine(const std::filesystem::path& path, const LoadOptions& options = {});

  const EngineInfo& info() const;
  int threads() const;
  // Whether throughput is best with threads() callers, each with RunOptions::on_one_thread. Executor applies
  // this.
  bool RunsSideBySide() const;

  // Prepares pictures by the recipe, runs them, and decodes the outputs. Of several sizes, each picture takes
  // the one with the least share of padding.
  Result Run(PictureView picture, const RunOptions& options = {}) const;
  std::vector<Result> Run(std::span<const PictureView> pictures, const RunOptions& options = {}) const;

  // Runs tensors, bound by name, with any number of samples along the first axis. Element types are
  // converted where that loses nothing but float precision. They may be of any one of the engine's sizes.
  NamedTensors Run(const NamedTensors& inputs) const;

  // Runs one batch and times each step. A stage whose back end cannot tell is one step.
  std::vector<StepTime> Profile(const NamedTensors& inputs) const;

 private:
  friend class Policy;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace assay
