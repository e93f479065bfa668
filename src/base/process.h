// Running another program, always from a list of arguments and never through a shell.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace assay {

struct ProcessOptions {
  // The file that takes all the child's output. The child then has its own process group, which Ctrl-C does
  // not reach. Empty: the child shares our terminal, and prints to our standard error.
  std::filesystem::path log;
  std::filesystem::path folder;  // The working directory. Empty: ours.
  bool is_read = false;          // The child's standard output goes to Read.
  bool is_written = false;       // The child's standard input comes from Write.
  // In place of `log`, and needing no disk: takes the child's output in pieces, during Read, Write and Wait.
  std::function<void(std::string_view)> on_log;
};

// A child process. Waits can be interrupted. The destructor kills a running child and its process group.
class Process {
 public:
  // A name without a slash is looked for on PATH. Throws kUnavailable if it cannot be started.
  explicit Process(std::span<const std::string> command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Waits until there is output to read, or it has ended. All that the child logged before has then been
  // taken.
  void AwaitOutput() const;
  // Fills the buffer, unless the output ends first. Returns the count of bytes.
  size_t Read(std::span<std::byte> buffer) const;
  // Returns false if the child no longer reads its input.
  bool Write(std::span<const std::byte> bytes) const;

  // Closes the child's input. Returns its exit status, or 128 plus the signal that killed it, or nullopt if
  // it is still running after `seconds`.
  std::optional<int> Wait(double seconds = std::numeric_limits<double>::infinity());

 private:
  void AwaitReady(int descriptor, int16_t event) const;
  // Returns false once the log has ended.
  bool TakeLog() const;

  int id_ = 0;
  bool has_group_ = false;
  int input_ = -1;
  int output_ = -1;
  int log_ = -1;
  std::function<void(std::string_view)> on_log_;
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
