// The cells of CSV files, as programs and spreadsheets write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

struct CsvLine {
  int number = 0;  // From 1.
  std::vector<std::string> cells;
};

// Returns a comma, a semicolon or a tab. Takes Excel's "sep=;" line off the text.
char FindSeparator(std::string_view& text);

// Leaves out blank lines, blanks around a cell, and empty cells at the end of a line.
std::vector<CsvLine> SplitCsv(std::string_view text, char separator);

// Takes a decimal point or a decimal comma.
std::optional<double> NumberIn(std::string cell, std::optional<char> thousands_mark);

// Returns the cell to write for a text: quoted where needed, and after an apostrophe where a spreadsheet
// would take it for a formula.
std::string TextCell(std::string_view text);
// Returns the text of a cell from SplitCsv, without that apostrophe.
std::string TextIn(std::string_view cell);

}  // namespace assay
