// A request and a reply, free of any HTTP library.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace assay::server {

enum Status : int16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kNotFound = 404,
  kWrongMethod = 405,
  kTooSlow = 408,
  kTooLarge = 413,
  kCompressed = 415,
  kInternalError = 500,
  kUnavailable = 503,
};

// The length of the JSON at the start of a body that goes on with binary tensors.
inline constexpr const char* kJsonLengthHeader = "Inference-Header-Content-Length";

struct Request {
  std::string method;
  std::string path;  // Decoded.
  std::map<std::string, std::string> query;
  std::string authorization;
  std::string json_length;
  std::string file_name;  // Where the body came as a form's file.
  std::string body;
};

struct Reply {
  int status = kOk;
  std::string body;
  std::string type = "application/json";
  std::map<std::string, std::string> headers;
};

// {"error": message}
Reply ErrorReply(int status, std::string_view message);

// Thrown for a request that gets an error with a particular status.
struct Refusal : std::runtime_error {
  Refusal(int code, const std::string& message) : std::runtime_error(message), status(code) {}

  int status;
};

// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string Quoted(std::string_view text);

}  // namespace assay::server
