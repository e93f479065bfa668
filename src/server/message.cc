#include "server/message.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace assay::server {

Reply ErrorReply(int status, std::string_view message) {
  constexpr size_t kLongest = 1000;  // It may quote the request.
  Reply reply = {status, Format(R"({{"error":{}}})", Quoted(message.substr(0, kLongest)))};
  if (status == kUnauthorized) reply.headers["WWW-Authenticate"] = "Bearer";
  if (status == kUnavailable) reply.headers["Retry-After"] = "1";
  return reply;
}

std::string Quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

}  // namespace assay::server
