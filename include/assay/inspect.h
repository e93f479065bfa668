// Describing a model, an engine, or Assay itself, without running anything.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "assay/engine.h"
#include "assay/tensor.h"

namespace assay {

struct ModelInfo {
  std::string producer;
  int opset = 0;
  std::vector<TensorInfo> inputs;  // As the model declares them.
  std::vector<TensorInfo> outputs;
  int64_t parameters = 0;
  std::map<std::string, int> operators;  // How many nodes of each kind.
  std::map<std::string, std::string> metadata;
};

struct Inspection {
  ModelInfo model;
  std::optional<EngineInfo> engine;  // Set for an engine file.
};

// Takes an engine or an ONNX model.
Inspection Inspect(const std::filesystem::path& path);

struct BackendInfo {
  std::string name;
  bool present = false;
  std::string detail;  // What it runs on, or why it is not present.
};

std::vector<BackendInfo> ListBackends();

// Folders of Python packages to search first for `onnxruntime-gpu` and NVIDIA's libraries. `import assay`
// gives its sys.path. Has no effect once that library is loaded.
void SetPackageFolders(std::vector<std::filesystem::path> folders);

std::string_view Version();

}  // namespace assay
