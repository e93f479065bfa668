#include "cli/console.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdio>
#include <filesystem>
#include <new>

namespace assay::cli {
namespace {

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

// Besides C0 and C1, the characters that make a terminal lay out what follows from right to left.
bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The bytes in the first character, or 0 if it is a control or is not UTF-8.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) return IsControl(lead) ? 0 : 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!IsContinuation(byte)) return 0;
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr char32_t kLeastByLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool valid = code >= kLeastByLength[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return valid && !IsControl(code) ? length : 0;
}

size_t WidthOf(std::string_view escaped) {
  return escaped.size() - std::ranges::count_if(escaped, IsContinuation);
}

constexpr const char* kClearLine = "\r\x1B[K";
std::atomic<bool> shows_status = false;

void WriteLine(std::FILE* stream, std::string_view line) {
  if (shows_status.exchange(false)) std::fputs(kClearLine, stderr);
  // Flushed, so that a program at the other end of a pipe has each result as soon as it exists.
  std::fputs((Escaped(line) + '\n').c_str(), stream);
  std::fflush(stream);
}

// Later lines are indented, so that a name with a line break in it cannot pose as a message.
void WriteMessage(std::string prefix, std::string_view message) {
  for (const std::string& line : Lines(message)) {
    WriteLine(stderr, prefix + line);
    prefix = "  ";
  }
}

}  // namespace

std::string FormatArguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

ExitStatus Guarded(const std::function<ExitStatus()>& body) {
  try {
    const ExitStatus status = body();
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    PrintError("cannot write to standard output: check the pipe, or the free space");
  } catch (const Error& error) {
    PrintError(error.what());
    if (error.kind() == ErrorKind::kFailedCheck) return kCheckFailed;
  } catch (const std::bad_alloc&) {
    PrintError("out of memory; try a smaller batch or size");
  } catch (const std::filesystem::filesystem_error& error) {
    PrintError(Format("cannot use '{}': {}; check its path and its permissions", error.path1().string(),
                      error.code().message()));
  } catch (const std::exception& error) {
    PrintError(error.what());
  }
  return kBadInput;
}

std::string Escaped(std::string_view text, std::string_view marker) {
  std::string escaped;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) escaped += Format("{}{:02X}", marker, static_cast<unsigned char>(text.front()));
    escaped += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

std::string Counted(int64_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string ShellWord(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_./-+:,@").find(static_cast<char>(c)) != std::string::npos;
  };
  std::string text = word.starts_with('-') ? "./" : "";
  if (std::ranges::all_of(word, is_plain)) return text + word;
  for (const char c : word) text += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return '\'' + text + '\'';
}

std::vector<std::string> Lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

void PrintLine(std::string_view line) { WriteLine(stdout, line); }
// The terminal is told not to wrap, because a line that wrapped could not be cleared.
void ShowStatus(std::string_view text) {
  if (shows_status.exchange(!text.empty()) || !text.empty())
    std::fputs(Format("{}\x1B[?7l{}\x1B[?7h", std::string_view(kClearLine), Escaped(text)).c_str(), stderr);
}
void PrintProgress(const std::string& message) { WriteMessage("", message); }
void PrintWarning(const std::string& message) { WriteMessage("warning: ", message); }
void PrintError(const std::string& message) { WriteMessage("error: ", message); }

void Table::Fit(const Row& row) {
  for (size_t i = 0; i < row.size(); ++i) widths_.at(i) = std::max(widths_.at(i), WidthOf(Escaped(row[i])));
}

std::string Table::Line(const Row& row) const {
  std::string line;
  for (size_t i = 0; i < row.size(); ++i) {
    const std::string cell = Escaped(row[i]);
    const std::string padding(widths_.at(i) - std::min(widths_.at(i), WidthOf(cell)), ' ');
    line += alignment_[i] == 'r' ? padding + cell : cell + padding;
    line += "  ";
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

void PrintTable(std::string_view alignment, const std::vector<Row>& rows, std::string_view indent) {
  Table table(alignment);
  for (const Row& row : rows) table.Fit(row);
  for (const Row& row : rows) PrintLine(std::string(indent) + table.Line(row));
}

}  // namespace assay::cli
