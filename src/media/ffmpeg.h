// Running the ffmpeg program, and telling its sources apart: a file, a camera or an address.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "base/process.h"

namespace assay {

bool IsAddress(const std::string& source);

// Returns the device's path if the source is a camera, and otherwise an empty string.
std::string CameraOf(const std::string& source);

// Returns the ":PASSWORD@" part of a URL, or an empty string.
std::string PasswordIn(const std::string& source);
std::string Hiding(const std::string& password, std::string text);

class Ffmpeg {
 public:
  // `pipes` says whether we write ffmpeg's input or read its output.
  Ffmpeg(std::vector<std::string> arguments, ProcessOptions pipes);

  Process& process() { return *process_; }

  // Returns the start of the log, which describes ffmpeg's input.
  std::string Preamble() const;
  // Returns the next line logged so far that contains `text`. Empty if there is none.
  std::string NextLineWith(std::string_view text);
  // Returns the first few logged errors, on one line. Empty if there are none.
  std::string Errors() const;

 private:
  TemporaryFolder folder_;
  std::optional<Process> process_;
  std::ifstream log_;
};

}  // namespace assay
