// Running the ffmpeg program, and telling its sources apart: a file, a camera or an address.
#pragma once

#include <functional>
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
  // `pipes` says whether we write ffmpeg's input or read its output. `on_line` gets each line that it logs.
  Ffmpeg(std::vector<std::string> arguments, ProcessOptions pipes,
         std::function<void(const std::string&)> on_line = {});

  Process& process() { return process_.value(); }

  // Returns the first few logged errors that can mean a lost or damaged frame, on one line. Empty if there
  // are none.
  std::string Errors() const;

 private:
  void EndLine();

  std::function<void(const std::string&)> on_line_;
  std::string line_;
  std::vector<std::string> errors_;
  std::optional<Process> process_;
};

}  // namespace assay
