// The engine file: a plain ZIP. docs/engine-format.md lists its members.
#pragma once

#include <filesystem>

#include "engine/manifest.h"
#include "graph/onnx.h"

namespace assay {

struct EngineFile {
  Manifest manifest;
  ModelFiles model;
};

// Hashes the graph and all its weight files.
std::string HashOfModel(const ModelFiles& model);

// The file appears whole or not at all.
void WriteEngineFile(const std::filesystem::path& path, const Manifest& manifest, const ModelFiles& model);

// Throws, saying what the file is, unless it is a whole engine.
EngineFile ReadEngineFile(const std::filesystem::path& path);

}  // namespace assay
