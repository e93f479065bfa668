// What each path does. It knows no socket.
#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "server/batcher.h"
#include "server/message.h"
#include "server/metrics.h"

namespace assay::server {

class Routes {
 public:
  Routes(const std::vector<std::filesystem::path>& engines, ServerOptions options);

  void Load();
  // Health then says that no more requests should come.
  void StartDraining() { is_draining_ = true; }
  std::vector<std::string> names() const;

  // As Responders has these three. They do not throw.
  std::optional<Reply> Screen(const Request& request) const;
  Reply Answer(const Request& request);
  void Count(const std::string& path, int status, double seconds);

 private:
  struct Model {
    std::filesystem::path path;
    std::unique_ptr<Batcher> batcher;  // Not to be touched before is_loaded_.
  };

  Reply Route(const Request& request);
  Reply Readiness() const;

  ServerOptions options_;
  std::map<std::string, Model> models_;
  std::atomic<bool> is_loaded_ = false;
  std::atomic<bool> is_draining_ = false;
  Metrics metrics_;
};

}  // namespace assay::server
