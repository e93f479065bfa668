#include "server/connections.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace assay::server {
namespace {

using std::chrono::milliseconds;

constexpr size_t kBufferBytes = 16 << 10;

// Well within the process's limit on files.
int64_t MostConnections() {
  constexpr rlim_t kMost = 512;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int64_t>(std::min(kMost, files.rlim_cur / 2));
}

}  // namespace

bool Connection::Await(int16_t event, Clock::time_point until) const {
  constexpr milliseconds kLongest(60'000);
  pollfd request = {.fd = socket_, .events = event};
  do {
    const auto left = std::chrono::ceil<milliseconds>(until - Clock::now());
    if (poll(&request, 1, static_cast<int>(std::clamp(left, milliseconds(0), kLongest).count())) > 0)
      return true;
  } while (Clock::now() < until);
  return false;
}

bool Connection::AwaitRequest() {
  constexpr milliseconds kGlance(200);
  // Longer than most proxies and clients keep one, so that it is they who close it.
  constexpr std::chrono::seconds kLongestIdle(620);
  const Clock::time_point start = waiting_since_ = Clock::now();
  while (!is_abandoned_ && !HasUnreadBytes() && !Await(POLLIN, Clock::now() + kGlance)) {
    if (is_draining_ || Clock::now() > start + kLongestIdle) return false;
  }
  waiting_since_ = Clock::now();
  deadline_ = Clock::now() + timeout_;
  return !is_abandoned_;
}

ssize_t Connection::Read(std::span<char> buffer) {
  if (is_abandoned_) return -1;
  if (!HasUnreadBytes()) {
    if (IsLate() || !Await(POLLIN, deadline_)) return -1;
    if (buffer.size() >= kBufferBytes) return recv(socket_, buffer.data(), buffer.size(), 0);
    buffer_.resize(kBufferBytes);
    const ssize_t count = recv(socket_, buffer_.data(), buffer_.size(), 0);
    if (count <= 0) return count;
    next_ = 0;
    end_ = count;
  }
  const size_t count = std::min(buffer.size(), end_ - next_);
  std::copy_n(&buffer_[next_], count, buffer.begin());
  next_ += count;
  return static_cast<ssize_t>(count);
}

ssize_t Connection::Write(std::span<const char> bytes) {
  if (IsLate() || !Await(POLLOUT, deadline_)) return -1;
  const ssize_t count = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return count < 0 && errno == EAGAIN ? 0 : count;
}

void Connection::StartReply() {
  waiting_since_ = Clock::now();
  deadline_ = Clock::now() + timeout_;
}

// Closing with bytes unread resets the connection, and the client may then never see why it was refused.
void Connection::Linger() {
  const Clock::time_point until = Clock::now() + std::chrono::seconds(2);
  shutdown(socket_, SHUT_WR);
  buffer_.resize(kBufferBytes);
  while (Clock::now() < until && Await(POLLIN, until) &&
         recv(socket_, buffer_.data(), buffer_.size(), 0) > 0) {
  }
}

Connections::Connections(double timeout_seconds, std::function<bool(Connection&)> serve)
    : timeout_(std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(timeout_seconds))),
      serve_(std::move(serve)) {}

Connections::~Connections() {
  is_draining_ = true;
  entries_.clear();
}

void Connections::Run(Entry& entry) {
  Connection& connection = entry.connection;
  try {
    while (connection.AwaitRequest() && serve_(connection)) {
    }
    if (connection.is_abandoned_) connection.Linger();
  } catch (const std::bad_alloc&) {
    connection.Abandon();
  }
  connection.buffer_ = std::vector<char>();
  const std::scoped_lock lock(mutex_);
  close(connection.socket());
  entry.is_closed = true;
}

bool Connections::MakeRoom() {
  const auto is_open = [](const Entry& entry) { return !entry.is_closed && !entry.is_evicted; };
  if (std::ranges::count_if(entries_, is_open) < MostConnections()) return true;
  const auto waiting_since = [&](const Entry& entry) {
    return is_open(entry) ? entry.connection.waiting_since_.load() : Clock::time_point::max();
  };
  Entry& slowest = *std::ranges::min_element(entries_, {}, waiting_since);
  if (waiting_since(slowest) == Clock::time_point::max()) return false;
  shutdown(slowest.connection.socket(), SHUT_RDWR);
  return slowest.is_evicted = true;
}

void Connections::Add(int socket) {
  const std::scoped_lock lock(mutex_);
  entries_.remove_if([](const Entry& entry) { return entry.is_closed; });
  Entry& entry = entries_.emplace_back(socket, timeout_, is_draining_);
  entry.is_evicted = true;  // So that it does not make room for itself.
  entry.is_evicted = !MakeRoom();
  try {
    if (!entry.is_evicted) entry.thread = std::jthread([this, &entry] { Run(entry); });
  } catch (const std::system_error&) {
    entry.is_evicted = true;
  }
  if (!entry.is_evicted) return;
  close(socket);
  entries_.pop_back();
}

}  // namespace assay::server
