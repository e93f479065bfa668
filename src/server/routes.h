// What each path does. It knows no socket.
#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "server/message.h"
#include "server/metrics.h"
#include "server/served_model.h"

namespace assay::server {

class Routes {
 public:
  Routes(const std::vector<std::filesystem::path>& engines, ServerOptions options);

  void Load();
  std::vector<std::string> Reload();
  // Health then says that no more requests should come.
  void StartDraining() { is_draining_ = true; }
  std::vector<std::string> names() const;

  // As Responders has these three. They do not throw.
  std::optional<Reply> Screen(const Request& request) const;
  Reply Answer(const Request& request);
  void Count(const std::string& path, int status, double seconds);

 private:
  Reply Route(const Request& request);
  Reply Readiness() const;

  ServerOptions options_;
  std::map<std::string, ServedModel> models_;
  std::atomic<bool> is_loaded_ = false;
  std::atomic<bool> is_draining_ = false;
  Metrics metrics_;
};

}  // namespace assay::server
