// Running another program, always from a list of arguments and never through a shell.
#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace assay {

// Waits for it, and returns its exit status, or 128 plus the signal that killed it. All that it prints goes
// to our standard error. A name without a slash is looked for on PATH. An interruption kills it.
int RunProcess(std::span<const std::string> command);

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
