#include "assay/server.h"

#include <algorithm>

#include "base/error.h"
#include "server/http.h"
#include "server/routes.h"

namespace assay {

struct Server::State {
  State(const std::vector<std::filesystem::path>& engines, const ServerOptions& options)
      : routes(engines, options),
        http(options, {.screen = std::bind_front(&server::Routes::Screen, &routes),
                       .answer = std::bind_front(&server::Routes::Answer, &routes),
                       .count = std::bind_front(&server::Routes::Count, &routes)}) {}

  server::Routes routes;
  server::HttpServer http;
};

Server::Server(const std::vector<std::filesystem::path>& engines, const ServerOptions& options) {
  constexpr double kDay = 24 * 3600;
  constexpr int64_t kTerabyte = int64_t{1} << 40;
  if (engines.empty()) ThrowInvalid("there is no engine to serve: name at least one");
  if (options.port < 0 || options.port > UINT16_MAX)
    ThrowInvalid("the port must be from 0 to {}", UINT16_MAX);
  if (options.queue < 1) ThrowInvalid("the queue must hold at least one request");
  if (options.max_request < 1 || options.max_request > kTerabyte)
    ThrowInvalid("--max-request must be from 1 byte to 1024G");
  if (!(options.timeout > 0 && options.timeout <= kDay))
    ThrowInvalid("--timeout must be above 0, and at most a day");
  if (std::ranges::any_of(options.token, [](char c) { return c <= ' ' || c > '~'; }))
    ThrowInvalid("the token must be ASCII without spaces, or no header could carry it");
  state_ = std::make_unique<State>(engines, options);
}

Server::~Server() { state_->routes.StartDraining(); }

void Server::Load() { state_->routes.Load(); }

std::vector<std::string> Server::Reload() { return state_->routes.Reload(); }

int Server::port() const { return state_->http.port(); }

std::vector<std::string> Server::names() const { return state_->routes.names(); }

}  // namespace assay
