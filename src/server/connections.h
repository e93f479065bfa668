// The server's sockets: a thread for each, a deadline on all that they wait for, and a limit on their number.
//
// A fixed pool of threads would be used up by a few slow clients, and a time-out on each read by one that
// sends a byte now and then.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace assay::server {

using Clock = std::chrono::steady_clock;

class Connection {
 public:
  Connection(int socket, Clock::duration timeout, const std::atomic<bool>& is_draining)
      : socket_(socket), timeout_(timeout), is_draining_(is_draining) {}

  int socket() const { return socket_; }

  // False if the client has left or stays idle, or the server is draining.
  bool AwaitRequest();
  // As recv and send, but the whole request shares one time limit, and so does the whole reply.
  ssize_t Read(std::span<char> buffer);
  ssize_t Write(std::span<const char> bytes);

  bool HasUnreadBytes() const { return next_ < end_; }
  bool IsLate() const { return Clock::now() >= deadline_; }

  // Between these two the server is the one that takes time, and the connection is never evicted.
  void StartWork() { waiting_since_ = Clock::time_point::max(); }
  void StartReply();
  // What follows a failed request cannot be told from its body, so no more is read.
  void Abandon() { is_abandoned_ = true; }

 private:
  friend class Connections;

  bool Await(int16_t event, Clock::time_point until) const;
  void Linger();

  int socket_;
  Clock::duration timeout_;
  const std::atomic<bool>& is_draining_;
  Clock::time_point deadline_;
  std::atomic<Clock::time_point> waiting_since_ = Clock::now();
  bool is_abandoned_ = false;
  std::vector<char> buffer_;  // Headers are read a byte at a time.
  size_t next_ = 0;
  size_t end_ = 0;
};

class Connections {
 public:
  // `serve` answers one request, and returns whether another may follow.
  Connections(double timeout_seconds, std::function<bool(Connection&)> serve);
  // Closes the idle ones, and waits for the others' replies.
  ~Connections();

  // Takes the socket over. At the limit, the one that has kept us waiting longest makes room.
  void Add(int socket);

  bool is_draining() const { return is_draining_; }

 private:
  struct Entry {
    Entry(int socket, Clock::duration timeout, const std::atomic<bool>& is_draining)
        : connection(socket, timeout, is_draining) {}

    Connection connection;
    bool is_closed = false;
    bool is_evicted = false;
    std::jthread thread;
  };

  void Run(Entry& entry);
  bool MakeRoom();

  Clock::duration timeout_;
  std::function<bool(Connection&)> serve_;
  std::atomic<bool> is_draining_ = false;
  std::mutex mutex_;  // For closing and evicting, since a socket's number is used again at once.
  std::list<Entry> entries_;
};

}  // namespace assay::server
