// Engines behind the Open Inference Protocol, over HTTP. docs/serving.md has the routes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace assay {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;                          // 0: any that is free.
  std::string token;                        // If set, a client must send it as a bearer token.
  int threads = 0;                          // For each engine.
  int queue = 64;                           // The requests that may wait for each engine.
  int64_t max_request = int64_t{64} << 20;  // In bytes.
  double timeout = 30;  // Seconds to receive a request, to wait in the queue, and to send the reply; each.
  std::function<void(const std::string&)> warn;  // As LoadOptions has it.
};

class Server {
 public:
  // Listens at once, so that a client can tell that it lives, but is not ready. A model's name is its file's
  // stem.
  explicit Server(const std::vector<std::filesystem::path>& engines, const ServerOptions& options = {});
  // Takes no more requests, and answers those that it has.
  ~Server();

  // Loads each engine and replays its examples, and is then ready.
  void Load();
  // Loads each engine's file again. One that passes its replay takes over, while the requests in hand finish
  // on the old engine. Any other is reported to `warn`, and the old engine stays. Returns the names of the
  // first.
  std::vector<std::string> Reload();

  int port() const;
  std::vector<std::string> names() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay
