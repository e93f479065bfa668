// Running another program, always from a list of arguments and never through a shell.
#pragma once

#include <filesystem>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace assay {

struct ProcessOptions {
  // Takes all that it prints. It then has a process group of its own, which Ctrl-C does not reach.
  // Empty: it shares our terminal, and prints to our standard error.
  std::filesystem::path log;
  std::filesystem::path folder;  // To run in. Empty: ours.
  bool is_read = false;          // Its standard output comes to Read.
  bool is_written = false;       // Its standard input comes from Write.
};

// Whoever waits here can be interrupted. A process that still runs is killed with the object, and so is its
// group.
class Process {
 public:
  // A name without a slash is looked for on PATH. Throws kUnavailable if it cannot be started.
  explicit Process(std::span<const std::string> command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Fills the buffer, unless the output ends first. Returns the count of bytes.
  size_t Read(std::span<std::byte> buffer) const;
  // False if it no longer reads.
  bool Write(std::span<const std::byte> bytes) const;

  // Ends its input. Returns its exit status, or 128 plus the signal that killed it; or nothing, if it
  // outlasts that time.
  std::optional<int> Wait(double seconds = std::numeric_limits<double>::infinity());

 private:
  int id_ = 0;
  bool has_group_ = false;
  int input_ = -1;
  int output_ = -1;
  std::optional<int> status_;
};

// The last lines of a log, for a message.
std::string TailOfLog(const std::filesystem::path& log, size_t lines);

// A new, private folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace assay
