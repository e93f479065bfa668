// HTTP, by cpp-httplib, which is slow to compile and so stays behind this header.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "assay/server.h"
#include "server/message.h"

namespace assay::server {

struct Responders {
  // Sees a request before its body is read, and may answer it there.
  std::function<std::optional<Reply>(const Request&)> screen;
  std::function<Reply(const Request&)> answer;
  // Told of every reply, whoever made it.
  std::function<void(const std::string& path, int status, double seconds)> count;
};

// Listens from its construction on. Its destructor answers the requests that it has, and takes no more.
class HttpServer {
 public:
  HttpServer(const ServerOptions& options, Responders handlers);
  ~HttpServer();

  int port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace assay::server
