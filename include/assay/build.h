// Turning an ONNX model into an engine file, and verifying either.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/engine.h"
#include "assay/tensor.h"
#include "assay/verdict.h"

namespace assay {

// How a PyTorch checkpoint becomes a model. Ultralytics, timm and .pt2 models need none of it.
struct CheckpointOptions {
  std::string model_class;  // "module:Class" or "file.py:Class", whose state dict the checkpoint holds.
  std::string model_args;   // Its arguments, as JSON.
  // Or "module:function", which gets the checkpoint, and returns the model and its named example inputs.
  std::string factory;
  std::string strip_prefix;  // To take off the state dict's keys, such as "module.".
  std::vector<std::string>
      inputs;  // "NAME=1x3x224x224", or with ":TYPE" after it, in the order of forward().
  std::vector<std::string> output_names;
  int opset = 0;               // 0: 18, or for Ultralytics 12.
  std::string python;          // Empty: the active environment's, or else the one that `make torch` provides.
  std::filesystem::path onnx;  // Where Build keeps the exported model. Empty: nowhere.

  bool operator==(const CheckpointOptions&) const = default;
};

// For the back end "hailo". Unless a path here says otherwise, the `hailo` command compiles the model.
struct HailoOptions {
  std::string hw_arch;                 // "hailo8", "hailo8l" or "hailo10h".
  std::filesystem::path prepare_only;  // A folder for all that the compiler needs. No engine is written.
  std::filesystem::path hef;           // What the compiler made of that folder.
  double timeout = 6 * 3600;           // Seconds for each of the compiler's three steps.
  std::filesystem::path model_script;  // An .alls file of commands for its optimiser and allocator.

  bool operator==(const HailoOptions&) const = default;
};

struct BuildOptions {
  // A TOML file or a preset's name. Empty: the model's metadata, or else no recipe.
  std::string recipe;
  std::filesystem::path labels;  // One a line; they replace the recipe's.
  std::string backend = "auto";
  std::string precision = "fp32";       // Or "fp16", "bf16" or "int8".
  std::optional<BatchProfile> batch;    // Unset: the model's own batch, or 1 where it is dynamic.
  bool dynamic = true;                  // false fixes the batch at its `opt`.
  std::optional<Size> size;             // For pictures whose height and width are dynamic.
  std::map<std::string, Shape> shapes;  // Whole shapes by input name, for other dynamic dimensions.
  std::filesystem::path samples;        // A folder of pictures, or an .npz. Empty: generated data.
  std::vector<std::string> allow;    // Failures to waive, as "CHECK" or "CHECK:NAME". They become warnings.
  std::vector<std::string> require;  // Checks that fail if they have to be skipped.
  std::filesystem::path report;      // An HTML page to write, whether the gate passes or not.
  std::filesystem::path save_plan;   // Where to also write the back end's own file: a TensorRT plan.
  // For "int8": the most accuracy to lose, as a fraction. Unset: 0.01.
  std::optional<double> max_drop;
  bool all_int8 = false;                // Lower every layer, whatever that does to speed and accuracy.
  std::vector<std::string> keep_float;  // Nodes that are never lowered. A name may end in *.
  std::filesystem::path save_onnx;      // Where to also write the standard Q/DQ model.
  bool verify = true;
  bool force = false;  // Build even if the engine is up to date.
  int threads = 0;
  int64_t workspace = 0;  // The most scratch bytes that a GPU back end may plan with. 0: its own choice.
  CheckpointOptions checkpoint;
  // Told of each long step as it starts.
  std::function<void(const std::string&)> progress;
  HailoOptions hailo;
  // For "int8": signed tensors with zero points of 0, as TensorRT needs. The TensorRT back ends imply it.
  bool symmetric = false;
  // For an engine of several sizes. They follow `size`, if that is set too. Each is gated, and a picture
  // takes the size with the least share of padding, and of those the first.
  std::vector<Size> sizes;
  // Told how far the step that `progress` last named has come, from 0 on, if its parts can be counted.
  std::function<void(int64_t done, int64_t total)> advance;
};

struct BuildReport {
  EngineInfo engine;        // If its verdict did not pass, no file was written.
  bool up_to_date = false;  // The file was already built from the same model, samples and options.
};

// The model is an ONNX file, or anything that Export takes.
//
// Throws on bad input. A failed check is no exception: it is in the report. In both cases a file
// already at `engine` is left as it was.
BuildReport Build(const std::filesystem::path& model, const std::filesystem::path& engine,
                  const BuildOptions& options = {});

// Runs the gate alone, and writes nothing but the report. An ONNX model is checked as Build would check it.
// An engine is checked on this machine, with its own back end, shapes and waivers.
EngineInfo Verify(const std::filesystem::path& model_or_engine, const BuildOptions& options = {});

}  // namespace assay
