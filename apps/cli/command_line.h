// One command's flags, and the values that they take. A value's parser throws, quoting the text and the form
// that it needs. CLI11 parses the flags, behind this header because it is slow to compile.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "assay/build.h"

namespace assay::cli {

// What follows the command's name.
using Words = std::span<const std::string>;

struct Flag {
  std::string names;  // "-o,--output", or "MODEL" for a positional argument.
  std::string value;  // How the help shows an option's value. An option without one is a switch.
  std::string help;
  // Called with each value, which is never empty, or with "" for a switch. An Error that it throws gains
  // the flag's name.
  std::function<void(const std::string&)> take;
  bool required = false;  // Positional arguments always are.
  bool repeats = false;
};

template <typename Text>
auto Into(Text& target) {
  return [&target](const std::string& text) { target = text; };
}

inline auto Sets(bool& target, bool value = true) {
  return [&target, value](const std::string&) { target = value; };
}

struct Usage {
  std::string command;
  std::string summary;
  std::string example;  // What follows the command.
};

Flag DataSetPythonFlag(std::string& python);
Flag JsonFlag(bool& json);
Flag ThreadsFlag(int& threads);
void AddTileFlags(std::optional<Tiling>& tiling, std::vector<Flag>& flags);

// Returns false if the words asked for help, which has then been printed. Throws on bad usage.
[[nodiscard]] bool ParseFlags(const Usage& usage, const std::vector<Flag>& flags, Words words);

int ParseWhole(std::string_view text, int least, int most = std::numeric_limits<int>::max());
double ParseNumber(std::string_view text, double least, double most);
// "1%" or "0.01".
double ParseShare(std::string_view text);
double ParseSeconds(std::string_view text);

// "480", or "640x960" with the height first.
Size ParseSize(std::string_view text);

// "1,4,8", or "4" for 4,4,4.
BatchProfile ParseBatch(std::string_view text);

// "images=1x3x224x224".
std::pair<std::string, Shape> ParseNamedShape(std::string_view text);

// "4G", "512M", "4GiB" or a number of bytes. Units are powers of 1024.
int64_t ParseBytes(std::string_view text);

// A count of classes, or "all".
int ParseTop(std::string_view text);

}  // namespace assay::cli
