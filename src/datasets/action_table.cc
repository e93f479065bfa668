#include "datasets/action_table.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/csv.h"

namespace assay {
namespace {

constexpr std::string_view kFormulaStarts = "=+-@\t\r";

bool AreSameName(std::string_view cell, std::string_view name) {
  if (cell.starts_with('\'') && !name.starts_with('\'')) cell.remove_prefix(1);
  return Lowercase(cell) == Lowercase(name);
}

// Whether the joint's name is a whole word of the cell, as in "elbow.pos" or "action_elbow".
bool Mentions(std::string_view cell, std::string_view joint) {
  const std::string text = Lowercase(cell);
  const auto is_edge = [&](size_t at) {
    return at >= text.size() || std::isalnum(static_cast<unsigned char>(text[at])) == 0;
  };
  for (size_t at = text.find(Lowercase(joint)); at != std::string::npos;
       at = text.find(Lowercase(joint), at + 1)) {
    if (is_edge(at - 1) && is_edge(at + joint.size())) return true;
  }
  return false;
}

// Returns the columns if each joint's name, with the same text before and after it, names exactly one, and
// there is only one such way.
std::vector<size_t> ColumnsByLongerNames(const CsvLine& header, std::span<const std::string> joints) {
  std::vector<size_t> found;
  for (const std::string& pattern : header.cells) {
    // Among other columns, names such as "state.elbow" may well be something else than the action.
    const bool may_be_action = header.cells.size() == joints.size() || Mentions(pattern, "action");
    if (!may_be_action || !Mentions(pattern, joints[0])) continue;
    const size_t at = Lowercase(pattern).find(Lowercase(joints[0]));
    std::vector<size_t> columns;
    for (const std::string& joint : joints) {
      const std::string name = std::string(pattern).replace(at, joints[0].size(), joint);
      const auto column = std::ranges::find_if(
          header.cells, [&](const std::string& cell) { return AreSameName(cell, name); });
      if (column != header.cells.end()) columns.push_back(column - header.cells.begin());
    }
    if (columns.size() < joints.size()) continue;
    if (!found.empty()) {
      ThrowInvalid(
          "line {}: the header has both '{}' and '{}', so it is not clear which is the action: name its "
          "columns {}",
          header.number, header.cells[found[0]], pattern, QuotedList(joints));
    }
    found = columns;
  }
  return found;
}

// A header that is taken in order must not mention a joint in another's place.
void RequireSameOrder(const CsvLine& header, std::span<const std::string> joints) {
  if (std::ranges::equal(joints, JointNames({}, std::ssize(joints)))) return;  // The recipe names no joint.
  const auto holds = [](std::string_view cell, std::string_view joint) {
    return Lowercase(cell).find(Lowercase(joint)) != std::string::npos;
  };
  for (size_t i = 0; i < joints.size(); ++i) {
    const auto found =
        std::ranges::find_if(header.cells, [&](const std::string& cell) { return holds(cell, joints[i]); });
    if (found == header.cells.end() || holds(header.cells[i], joints[i])) continue;
    ThrowInvalid("line {}: the header has '{}' in column {}, but '{}' is joint {}: name the columns {}",
                 header.number, *found, found - header.cells.begin() + 1, joints[i], i + 1,
                 QuotedList(joints));
  }
}

// pandas heads an unnamed array's columns with 0, 1, 2, after an empty cell if it writes its index too. Such
// a line is a header for sure if it has that cell, or if every other number has decimals.
bool IsNumberedHeader(std::span<const CsvLine> lines) {
  const std::vector<std::string>& cells = lines[0].cells;
  const size_t first = cells[0].empty() ? 1 : 0;
  for (size_t i = first; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i - first)) return false;
  }
  const auto has_decimals = [](const CsvLine& line) {
    return std::ranges::all_of(
        line.cells, [](const std::string& cell) { return cell.find_first_of(".,eE") != std::string::npos; });
  };
  if (cells.size() < 2) return false;
  if (first == 1 || (lines.size() > 1 && std::ranges::all_of(lines.subspan(1), has_decimals))) return true;
  ThrowInvalid(
      "line {} counts from 0, so it could be a header or an action: remove it if it is a header, or else "
      "write its first number as 0.0",
      lines[0].number);
}

// As in "2,048" or "1,048,576.5", with `mark` a comma.
bool CouldGroupThousands(std::string_view cell, char mark) {
  constexpr size_t kGroup = 3;
  cell = Trimmed(cell.substr(0, cell.find(mark == ',' ? '.' : ',')), "+-");
  const size_t first = cell.find(mark);
  if (first == 0 || first > kGroup || cell[0] == '0' || (cell.size() - first) % (kGroup + 1) != 0)
    return false;
  for (size_t at = first; at < cell.size(); ++at) {
    if ((at - first) % (kGroup + 1) == 0 ? cell[at] != mark
                                         : std::isdigit(static_cast<unsigned char>(cell[at])) == 0)
      return false;
  }
  return true;
}

// Returns the mark that groups thousands, if any: one that could do so wherever it stands, in a table whose
// other numbers show that decimals have the other mark.
std::optional<char> FindThousandsMark(std::span<const CsvLine> rows, const std::vector<size_t>& columns,
                                      char separator) {
  std::map<char, std::pair<const CsvLine*, size_t>> doubtful;
  std::set<char> decimal;
  for (const CsvLine& line : rows) {
    for (const size_t column : columns) {
      for (const char mark : {',', '.'}) {
        if (column >= line.cells.size() || line.cells[column].find(mark) == std::string::npos) continue;
        if (CouldGroupThousands(line.cells[column], mark)) {
          doubtful.try_emplace(mark, &line, column);
        } else {
          decimal.insert(mark);
        }
      }
    }
  }
  for (const auto& [mark, place] : doubtful) {
    const char other = mark == ',' ? '.' : ',';
    if (decimal.contains(mark)) continue;
    // "1.125" among decimal commas is as likely a number that was typed in English.
    if (mark == ',' && separator != ';' && decimal.contains(other)) return mark;
    if (!decimal.contains(other) && (mark == '.' || (separator == ';' && !doubtful.contains(other))))
      continue;
    ThrowInvalid(
        "line {}, column {}: in '{}', the '{}' could mark decimals or thousands: save the numbers with "
        "decimal points, and without thousands separators",
        place.first->number, place.second + 1, place.first->cells[place.second], mark);
  }
  return std::nullopt;
}

// By name if the header has every joint. Otherwise in order, and then there must be no other column.
std::vector<size_t> ColumnsOf(const CsvLine& first, bool is_header, std::span<const std::string> joints) {
  std::vector<size_t> columns;
  std::vector<std::string> missing;
  for (const std::string& joint : is_header ? joints : joints.first(0)) {
    const auto is_it = [&](const std::string& cell) { return AreSameName(cell, joint); };
    const auto count = std::ranges::count_if(first.cells, is_it);
    if (count > 1)
      ThrowInvalid("line {}: {} columns are named '{}': rename all but one", first.number, count, joint);
    count == 0 ? missing.push_back(joint)
               : columns.push_back(std::ranges::find_if(first.cells, is_it) - first.cells.begin());
  }
  if (columns.size() == joints.size()) return columns;
  if (!columns.empty())
    ThrowInvalid("line {}: the header names some of the joints, but not {}: add those columns", first.number,
                 QuotedList(missing));
  if (is_header) columns = ColumnsByLongerNames(first, joints);
  if (!columns.empty()) return columns;
  // pandas leaves the header of its index empty.
  const size_t index = is_header && first.cells[0].empty() && first.cells.size() == joints.size() + 1 ? 1 : 0;
  if (first.cells.size() != index + joints.size()) {
    ThrowInvalid(
        "line {} has {}, but an action has {}. For a file with other columns too, give it a header that "
        "names {}",
        first.number, Counted(std::ssize(first.cells), "column"), joints.size(), QuotedList(joints));
  }
  if (is_header)
    RequireSameOrder({first.number, {first.cells.begin() + static_cast<ptrdiff_t>(index), first.cells.end()}},
                     joints);
  columns.resize(joints.size());
  std::iota(columns.begin(), columns.end(), index);
  return columns;
}

std::string AsCell(const std::string& name) {
  std::string cell = "\"";
  if (!name.empty() && kFormulaStarts.find(name[0]) != std::string_view::npos) cell += '\'';
  for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

std::vector<std::string> JointNames(std::vector<std::string> labels, int64_t joints) {
  for (auto joint = std::ssize(labels); joint < joints; ++joint) labels.push_back(Format("joint{}", joint));
  return labels;
}

Tensor ParseActions(std::string_view text, std::span<const std::string> joints) {
  if (text.starts_with('#')) text.remove_prefix(1);  // As numpy.savetxt marks its header.
  const char separator = FindSeparator(text);
  const std::vector<CsvLine> lines = SplitCsv(text, separator);
  if (lines.empty()) ThrowInvalid("it holds no actions: write a row for each step");
  const auto is_number = [](const std::string& cell) { return NumberIn(cell, ',').has_value(); };
  // A typing error in the first row must not turn it into a header.
  const bool has_header = std::ranges::none_of(lines[0].cells, is_number) ||
                          std::ranges::equal(lines[0].cells, joints) || IsNumberedHeader(lines);
  const std::vector<size_t> columns = ColumnsOf(lines[0], has_header, joints);

  const std::span<const CsvLine> rows = std::span(lines).subspan(has_header ? 1 : 0);
  const std::optional<char> thousands_mark = FindThousandsMark(rows, columns, separator);
  std::vector<float> values;
  for (const CsvLine& line : rows) {
    if (line.cells.size() > lines[0].cells.size() || line.cells.size() <= std::ranges::max(columns)) {
      ThrowInvalid("line {} has {}, but line {} has {}: give every row the same columns", line.number,
                   Counted(std::ssize(line.cells), "column"), lines[0].number, lines[0].cells.size());
    }
    for (const size_t column : columns) {
      const std::optional<double> number = NumberIn(line.cells[column], thousands_mark);
      values.push_back(static_cast<float>(number.value_or(NAN)));
      if (std::isfinite(values.back())) continue;
      ThrowInvalid("line {}, column {}: '{}' is not a finite number: correct that cell", line.number,
                   column + 1, line.cells[column]);
    }
  }
  return Tensor::From({std::ssize(values) / std::ssize(joints), std::ssize(joints)}, values);
}

Tensor ReadActionTable(const std::filesystem::path& path, std::span<const std::string> joints) {
  const std::string text = ReadTextFile(path);
  return WithContext(path.string(), [&] { return ParseActions(text, joints); });
}

std::string FormatActions(const Tensor& actions, std::span<const std::string> joints) {
  std::vector<std::string> header;
  for (const std::string& joint : joints) header.push_back(AsCell(joint));
  std::string text = Join(header, ",") + '\n';
  for (size_t count = 0; const float value : actions.values<float>()) {
    text += Format("{}{}", value, ++count % joints.size() == 0 ? '\n' : ',');
  }
  return text;
}

}  // namespace assay
