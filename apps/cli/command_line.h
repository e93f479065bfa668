// One command's flags. CLI11 does the parsing, behind this header because it is slow to compile.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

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

Flag JsonFlag(bool& json);
Flag ThreadsFlag(int& threads);

// Returns false if the words asked for help, which has then been printed. Throws on bad usage.
[[nodiscard]] bool ParseFlags(const Usage& usage, const std::vector<Flag>& flags, Words words);

}  // namespace assay::cli
