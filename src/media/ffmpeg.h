// One run of the ffmpeg program, and its log.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "base/process.h"

namespace assay {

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
