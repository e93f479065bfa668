#include "server/http.h"

// Its default of 5 would make a burst of clients wait a second for their second try.
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_RECV_BUFSIZ size_t{128 << 10}  // Tensors come by the megabyte.
#include <httplib.h>

#include <utility>

#include "base/error.h"
#include "server/connections.h"

namespace assay::server {
namespace {

class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  bool is_readable() const override { return connection_.HasUnreadBytes(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  ssize_t read(char* buffer, size_t size) override { return connection_.Read({buffer, size}); }
  ssize_t write(const char* bytes, size_t size) override { return connection_.Write({bytes, size}); }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return connection_.socket(); }
  time_t duration() const override { return 0; }

 private:
  Connection& connection_;
};

// Connections starts the threads.
class NoQueue final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> task) override {
    task();
    return true;
  }
  void shutdown() override {}
};

// A request's, and then its reply's, part of the bytes that all may hold together.
class Share {
 public:
  explicit Share(std::atomic<int64_t>& free) : free_(free) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { Release(); }

  void Release() { free_ += std::exchange(taken_, 0); }

  bool Take(size_t bytes) {
    taken_ += static_cast<int64_t>(bytes);
    return (free_ -= static_cast<int64_t>(bytes)) >= 0;
  }

 private:
  std::atomic<int64_t>& free_;
  int64_t taken_ = 0;
};

// Those of the request that this thread is answering. httplib's handlers are not told.
thread_local Connection* current = nullptr;
thread_local Share* current_share = nullptr;

Request HeadOf(const httplib::Request& given) {
  return {.method = given.method == "HEAD" ? "GET" : given.method,
          .path = given.path,
          .query = {given.params.begin(), given.params.end()},
          .authorization = given.get_header_value("Authorization"),
          .json_length = given.get_header_value(kJsonLengthHeader)};
}

void Send(Reply reply, httplib::Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  // A content provider would save a copy, but httplib abandons one as soon as the server stops listening.
  response.set_content(std::move(reply.body), reply.type);
}

}  // namespace

class HttpServer::Listener final : public httplib::Server {
 public:
  Listener(const ServerOptions& options, Responders handlers)
      : options_(options),
        handlers_(std::move(handlers)),
        connections_(options.timeout, [this](Connection& connection) { return ServeOne(connection); }) {
    new_task_queue = [] { return new NoQueue; };
    set_tcp_nodelay(true);
    set_keep_alive_timeout(std::chrono::minutes(1));  // Only what clients are told.
    set_payload_max_length(options.max_request);
    // Its default would let a second server share the port, and take half of the requests.
    set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    AddHandlers();

    errno = 0;
    port_ = options.port == 0 ? bind_to_any_port(options.host) : options.port;
    if (port_ < 0 || (options.port != 0 && !bind_to_port(options.host, port_))) {
      ThrowUnavailable("cannot listen on {} port {}: {}; choose another with --host or --port", options.host,
                       options.port,
                       errno == 0 ? "there is no such address" : std::generic_category().message(errno));
    }
    acceptor_ = std::jthread([this] { listen_after_bind(); });
    wait_until_ready();
  }

  ~Listener() override { stop(); }

  int port() const { return port_; }

 private:
  bool process_and_close_socket(socket_t socket) override {
    connections_.Add(socket);
    return true;
  }

  bool ServeOne(Connection& connection) {
    Share share(free_bytes_);
    current = &connection;
    current_share = &share;
    ConnectionStream stream(connection);
    bool is_closed = connections_.is_draining();
    // No reply is ever sent in parts.
    const auto whole = [](httplib::Request& request) { request.ranges.clear(); };
    return process_request(stream, "", 0, "", 0, is_closed, is_closed, whole) && !is_closed;
  }

  std::optional<Reply> Screen(const httplib::Request& given) const {
    if (std::optional<Reply> reply = handlers_.screen(HeadOf(given))) return reply;
    if (given.get_header_value_u64("Content-Length") > static_cast<uint64_t>(options_.max_request))
      return TooLarge();
    if (given.get_header_value("Content-Encoding", "identity") == "identity") return std::nullopt;
    return ErrorReply(kCompressed, "the request is compressed: send it as it is");
  }

  void AddHandlers() {
    set_expect_100_continue_handler([this](const httplib::Request& given, httplib::Response& response) {
      const std::optional<Reply> reply = Screen(given);
      if (reply) Send(*reply, response);
      return reply ? reply->status : httplib::StatusCode::Continue_100;
    });
    set_pre_routing_handler([this](const httplib::Request& given, httplib::Response& response) {
      std::optional<Reply> reply = Screen(given);
      if (!reply && given.method != "POST") reply = handlers_.answer(HeadOf(given));
      if (reply) Send(*reply, response);
      return reply ? HandlerResponse::Handled : HandlerResponse::Unhandled;
    });
    Post(".*", [this](const httplib::Request& given, httplib::Response& response,
                      const httplib::ContentReader& read) {
      Send(ReadAndAnswer(given, response, read), response);
    });
    set_error_handler([this](const httplib::Request& /*given*/, httplib::Response& response) {
      if (!response.body.empty()) return HandlerResponse::Unhandled;
      Send(Unreadable(response.status), response);
      return HandlerResponse::Handled;
    });
    set_post_routing_handler([this](const httplib::Request& given, httplib::Response& response) {
      current->StartReply();
      if (response.status >= kBadRequest) current->Abandon();
      handlers_.count(given.path, response.status,
                      std::chrono::duration<double>(Clock::now() - given.start_time_).count());
    });
  }

  Reply TooLarge() const {
    return ErrorReply(kTooLarge,
                      Format("the request is above {} bytes: send fewer samples, or raise --max-request",
                             options_.max_request));
  }

  Reply Unreadable(int status) const {
    if (status == kTooLarge) return TooLarge();
    if (current->IsLate())
      return ErrorReply(kTooSlow,
                        Format("the request did not arrive within {:g} s: send it faster, or raise --timeout",
                               options_.timeout));
    if (status > kBadRequest) return ErrorReply(status, httplib::status_message(status));
    return ErrorReply(kBadRequest,
                      "the request is cut short, or is not HTTP: send it again, over plain HTTP");
  }

  Reply ReadAndAnswer(const httplib::Request& given, const httplib::Response& response,
                      const httplib::ContentReader& read) {
    Request request = HeadOf(given);
    Share& share = *current_share;
    bool has_room = true;
    int parts = 0;
    const auto open_part = [&](const httplib::FormData& part) {
      request.file_name = part.filename;
      return ++parts == 1;
    };
    const auto append = [&](const char* bytes, size_t size) {
      request.body.append(bytes, size);
      return has_room = share.Take(size);
    };
    // Pages that are never written to cost nothing.
    request.body.reserve(given.get_header_value_u64("Content-Length"));
    const bool is_whole = given.is_multipart_form_data() ? read(open_part, append) : read(append);
    if (!has_room) {
      share.Release();
      return ErrorReply(kUnavailable, "the server holds too many large requests: try again");
    }
    if (parts > 1) return ErrorReply(kBadRequest, "a form must hold one picture, and nothing else");
    if (!is_whole) return Unreadable(response.status);
    current->StartWork();
    Reply reply = handlers_.answer(request);
    // The reply stays in memory until the client has read it all, and httplib makes a copy of it.
    share.Release();
    if (share.Take(2 * reply.body.size())) return reply;
    share.Release();
    return ErrorReply(kUnavailable,
                      "the server holds too many large replies that are still being read: send fewer "
                      "samples, or try again");
  }

  static constexpr int64_t kRequestsInMemory = 16;  // Of the largest size.

  ServerOptions options_;
  Responders handlers_;
  int port_ = 0;
  std::atomic<int64_t> free_bytes_ =
      kRequestsInMemory * std::max(options_.max_request, ServerOptions().max_request);
  Connections connections_;
  std::jthread acceptor_;
};

HttpServer::HttpServer(const ServerOptions& options, Responders handlers)
    : listener_(std::make_unique<Listener>(options, std::move(handlers))) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return listener_->port(); }

}  // namespace assay::server
