// Text for people. Results go to standard output; progress, warnings and errors to standard error.
//
// File names, labels and layer names come from outside, so all that is printed here is escaped first:
// no byte of theirs can act on the terminal.
#pragma once

#include <cstdint>
#include <format>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "assay/error.h"

namespace assay::cli {

enum ExitStatus { kFine = 0, kCheckFailed = 1, kBadInput = 2 };

std::string FormatArguments(std::string_view pattern, std::format_args arguments);

// std::format, with its machinery compiled once instead of in every file.
template <typename... Args>
std::string Format(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return FormatArguments(pattern.get(), std::make_format_args(arguments...));
}

template <typename... Args>
[[noreturn]] void Refuse(std::format_string<const Args&...> pattern, const Args&... arguments) {
  throw Error(ErrorKind::kInvalid, Format<Args...>(pattern, arguments...));
}

// Runs a program's body. An exception, or output that could not be written, becomes a message and kBadInput.
ExitStatus Guarded(const std::function<ExitStatus()>& body);

// Valid UTF-8 in which each byte of a control character, and each stray byte, is `marker` and two hex digits.
std::string Escaped(std::string_view text, std::string_view marker = "\\x");

// "1 picture", "2 pictures".
std::string Counted(int64_t count, std::string_view noun);

// Returns the word as a shell takes it: in quotes, unless it needs none.
std::string ShellWord(const std::string& word);

std::vector<std::string> Lines(std::string_view text);

void PrintLine(std::string_view line);
// Shows the text on the terminal's last line, until the next call or until anything is printed. Standard
// error must be a terminal.
void ShowStatus(std::string_view text);
void PrintProgress(const std::string& message);
void PrintWarning(const std::string& message);
void PrintError(const std::string& message);

using Row = std::vector<std::string>;

// Columns of text. `alignment` has an 'l' or an 'r' for each.
class Table {
 public:
  explicit Table(std::string_view alignment) : alignment_(alignment), widths_(alignment.size()) {}

  // Widens the columns to hold the row.
  void Fit(const Row& row);
  std::string Line(const Row& row) const;

 private:
  std::string alignment_;
  std::vector<size_t> widths_;
};

// For rows that are all known before the first is printed.
void PrintTable(std::string_view alignment, const std::vector<Row>& rows, std::string_view indent = "");

}  // namespace assay::cli
