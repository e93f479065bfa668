// One name that the server answers to, and the engine that is behind it now.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>

#include "server/batcher.h"

namespace assay::server {

struct LoadedModel {
  LoadedModel(const std::string& name, const std::filesystem::path& path, const ServerOptions& options);

  Batcher batcher;
  nlohmann::ordered_json configuration;
};

class ServedModel {
 public:
  explicit ServedModel(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }

  // Loads the file and replays its examples, and only then serves it. If that throws, nothing changes.
  void Load(const ServerOptions& options);

  // Null before the first Load. A request keeps the engine that it started with, for as long as it holds
  // this.
  std::shared_ptr<LoadedModel> Current() const;

 private:
  std::filesystem::path path_;
  mutable std::mutex mutex_;
  std::shared_ptr<LoadedModel> current_;
};

}  // namespace assay::server
