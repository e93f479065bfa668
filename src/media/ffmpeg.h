// One run of the ffmpeg program, and what it says.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "base/process.h"

namespace assay {

class Ffmpeg {
 public:
  // `pipes` says which of its ends we hold.
  Ffmpeg(std::vector<std::string> arguments, ProcessOptions pipes);

  Process& process() { return *process_; }

  // The start of what it has printed, which describes its input.
  std::string Preamble() const;
  // The next line with that text in it, among those printed so far. Empty if there is none.
  std::string NextLineWith(std::string_view text);
  // Its first few errors, on one line. Empty if it has had none.
  std::string Errors() const;

 private:
  TemporaryFolder folder_;
  std::optional<Process> process_;
  std::ifstream log_;
};

}  // namespace assay
