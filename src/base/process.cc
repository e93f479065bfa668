#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace assay {
namespace {

void Close(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

// Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
void Connect(int& ours, int& theirs) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    ThrowUnavailable("cannot connect to another program: {}", std::generic_category().message(errno));
  // Above the standard streams, whose places a closed one would leave free.
  ours = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  std::ranges::for_each(ends, close);
}

// Returns an errno.
int Spawn(std::span<const std::string> command, const ProcessOptions& options, int input, int output, int log,
          pid_t& child) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_init(&attributes);
  posix_spawn_file_actions_init(&actions);
  if (!options.log.empty() || log >= 0) {
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  if (log >= 0) posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  if (!options.log.empty()) {
    constexpr mode_t kAsUmaskAllows = 0666;
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, options.log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, kAsUmaskAllows);
  }
  if (input >= 0) posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output >= 0 ? output : STDERR_FILENO, STDOUT_FILENO);
  if (!options.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());
  const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

Process::Process(std::span<const std::string> command, const ProcessOptions& options)
    : has_group_(!options.log.empty() || options.on_log), on_log_(options.on_log) {
  int their_input = -1;
  int their_output = -1;
  int their_log = -1;
  if (on_log_) Connect(log_, their_log);
  if (options.is_written) Connect(input_, their_input);
  if (options.is_read) Connect(output_, their_output);
  const int error = Spawn(command, options, their_input, their_output, their_log, id_);
  Close(their_input);
  Close(their_output);
  Close(their_log);
  if (error == 0) return;
  Close(input_);
  Close(output_);
  Close(log_);
  ThrowUnavailable("cannot start '{}': {}", command[0], std::generic_category().message(error));
}

Process::~Process() {
  if (!status_) {
    kill(has_group_ ? -id_ : id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  Close(input_);
  Close(output_);
  Close(log_);
}

bool Process::TakeLog() const {
  std::array<char, 4096> text{};
  ssize_t count = 0;
  while (log_ >= 0 && (count = recv(log_, text.data(), text.size(), MSG_DONTWAIT)) > 0)
    on_log_({text.data(), static_cast<size_t>(count)});
  return count != 0;
}

// A child whose log nobody takes would stop.
void Process::AwaitReady(int descriptor, int16_t event) const {
  std::array<pollfd, 2> requests = {{{.fd = descriptor, .events = event}, {.fd = log_, .events = POLLIN}}};
  while (requests[0].revents == 0) {
    PollInterrupt();
    if (poll(requests.data(), requests.size(), kPollInterval.count()) > 0 && !TakeLog()) requests[1].fd = -1;
  }
}

void Process::AwaitOutput() const { AwaitReady(output_, POLLIN); }

size_t Process::Read(std::span<std::byte> buffer) const {
  size_t done = 0;
  while (done < buffer.size()) {
    AwaitReady(output_, POLLIN);
    const ssize_t count = read(output_, &buffer[done], buffer.size() - done);
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    done += std::max<ssize_t>(count, 0);
  }
  return done;
}

bool Process::Write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    AwaitReady(input_, POLLOUT);
    const ssize_t count = send(input_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  return true;
}

std::optional<int> Process::Wait(double seconds) {
  constexpr std::chrono::milliseconds kGlance(5);
  Close(input_);
  const Stopwatch stopwatch;
  for (int status = 0; !status_; std::this_thread::sleep_for(kGlance)) {
    const bool has_ended = waitpid(id_, &status, WNOHANG) != 0;
    TakeLog();
    if (has_ended) return status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (stopwatch.milliseconds() > 1000 * seconds) break;
    PollInterrupt();
  }
  return status_;
}

std::string TailOfLog(const std::filesystem::path& log, size_t lines) {
  constexpr std::streamoff kMostBytes = 4096;
  std::ifstream file(log, std::ios::binary | std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - kMostBytes));
  std::vector<std::string> kept;
  for (std::string line; std::getline(file, line);) {
    // A progress bar draws over itself.
    while (line.ends_with('\r')) line.pop_back();
    line.erase(0, line.rfind('\r') + 1);
    if (!line.empty()) kept.push_back(line);
  }
  return Join(std::span(kept).last(std::min(lines, kept.size())), "\n");
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "assay-XXXXXX";
  if (!error && mkdtemp(name.data()) == nullptr) error = {errno, std::generic_category()};
  if (error) ThrowUnavailable("cannot make a temporary folder: {}; set TMPDIR to another", error.message());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace assay
