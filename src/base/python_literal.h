// Reading what Python's str() writes for numbers, strings, lists, tuples and dictionaries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

struct PythonLiteral {
  bool is_container = false;
  std::string text;                  // A string's content as valid UTF-8, or a word such as True or 32.
  std::vector<PythonLiteral> items;  // A list's or a tuple's items, or a dictionary's values.
  std::vector<std::string> keys;     // A dictionary's, one for each item.
  bool is_string = false;

  // Returns a dictionary's value. Throws if it has no such key.
  const PythonLiteral& At(std::string_view key) const;
};

// Throws if `source` is anything else. Nothing is evaluated.
PythonLiteral ParsePythonLiteral(std::string_view source);

int WholeNumber(const std::string& text, int least);

// From a list, or a dictionary by class index in any order.
std::vector<std::string> LabelsFrom(const PythonLiteral& names);

}  // namespace assay
