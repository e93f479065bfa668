#include "datasets/csv.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace assay {
namespace {

std::string WithoutBlanks(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string text;
  for (const auto part : std::views::split(cell, kNoBreakSpace))
    text.append(part.begin(), part.end()).push_back(' ');
  return std::string(Trimmed(text));
}

// Looks past apostrophes, so that a text which starts with one of its own keeps it.
bool NeedsApostrophe(std::string_view text) {
  const size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos &&
         std::string_view("=+-@ \t\r\n").find(text[first]) != std::string_view::npos;
}

}  // namespace

char FindSeparator(std::string_view& text) {
  if (text.starts_with("sep=") && text.size() > 5 && text[5] == '\n') {
    const char stated = text[4];
    text.remove_prefix(5);
    return stated;
  }
  std::string unquoted;
  for (bool is_quoted = false; const char letter : text) {
    if (letter == '"') is_quoted = !is_quoted;
    // The first line decides, since a later one may have any of these in a note.
    if (letter == '\n' && !is_quoted && unquoted.find_first_not_of(" \n") != std::string::npos) break;
    if (!is_quoted) unquoted += letter;
  }
  for (const char separator : {';', '\t'}) {
    if (unquoted.find(separator) != std::string::npos) return separator;
  }
  return ',';
}

std::vector<CsvLine> SplitCsv(std::string_view text, char separator) {
  std::vector<CsvLine> lines = {{1, {""}}};
  bool is_quoted = false;
  int number = 1;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\n') ++number;
    if (letter == '"' && !(is_quoted && text.substr(i + 1).starts_with('"'))) {
      is_quoted = !is_quoted;
    } else if (letter == separator && !is_quoted) {
      lines.back().cells.emplace_back();
    } else if (letter == '\n' && !is_quoted) {
      lines.push_back({number, {""}});
    } else {
      lines.back().cells.back() += letter;
      if (letter == '"') ++i;
    }
  }
  if (is_quoted) ThrowInvalid("line {}: a quote is never closed: close it", lines.back().number);
  for (CsvLine& line : lines) {
    for (std::string& cell : line.cells) cell = WithoutBlanks(cell);
    while (!line.cells.empty() && line.cells.back().empty()) line.cells.pop_back();
  }
  std::erase_if(lines, [](const CsvLine& line) { return line.cells.empty(); });
  return lines;
}

std::optional<double> NumberIn(std::string cell, std::optional<char> thousands_mark) {
  constexpr std::string_view kMinusSign = "\u2212";
  if (cell.starts_with(kMinusSign)) cell.replace(0, kMinusSign.size(), "-");
  if (cell.starts_with('+')) cell.erase(0, 1);
  if (thousands_mark) std::erase(cell, *thousands_mark);
  std::ranges::replace(cell, ',', '.');
  return ToNumber<double>(cell);
}

std::string TextCell(std::string_view text) {
  std::string cell = NeedsApostrophe(text) ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of(",;\"\t\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

std::string TextIn(std::string_view cell) {
  return std::string(cell.substr(cell.starts_with('\'') && NeedsApostrophe(cell) ? 1 : 0));
}

}  // namespace assay
