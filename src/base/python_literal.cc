#include "base/python_literal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdint>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace assay {
namespace {

void AppendUtf8(uint32_t code, std::string& text) {
  constexpr uint32_t kReplacement = 0xFFFD;
  if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) code = kReplacement;
  constexpr std::array<uint32_t, 4> kLeadBits = {0x00, 0xC0, 0xE0, 0xF0};
  const int trailing = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  text += static_cast<char>(kLeadBits[trailing] | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

bool IsInWord(unsigned char letter) {
  return letter < 0x80 &&
         (std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '-' || letter == '+');
}

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) {}

  PythonLiteral Whole() {
    PythonLiteral value = Value(0);
    SkipSpace();
    if (at_ < source_.size()) Refuse("the end");
    return value;
  }

 private:
  [[noreturn]] void Refuse(std::string_view wanted) const {
    ThrowInvalid("expected {} at character {}", wanted, at_ + 1);
  }

  void SkipSpace() { at_ = std::min(source_.find_first_not_of(" \t\r\n", at_), source_.size()); }

  bool Accept(char letter) {
    SkipSpace();
    if (at_ == source_.size() || source_[at_] != letter) return false;
    ++at_;
    return true;
  }

  unsigned char Next() {
    if (at_ == source_.size()) Refuse("a closing quote");
    return source_[at_++];
  }

  PythonLiteral Value(int depth) {
    constexpr int kDeepest = 16;
    if (depth > kDeepest) Refuse("less nesting");
    if (Accept('{')) return Container('}', depth);
    if (Accept('[')) return Container(']', depth);
    if (Accept('(')) return Container(')', depth);
    if (Accept('\'')) return {.text = String('\''), .is_string = true};
    if (Accept('"')) return {.text = String('"'), .is_string = true};

    const size_t start = at_;
    while (at_ < source_.size() && IsInWord(source_[at_])) ++at_;
    const std::string_view word = source_.substr(start, at_ - start);
    if (word.empty()) Refuse("a value");
    // An object prints as a call, such as np.str_('cat'); its argument is the part that matters.
    if (Accept('(')) {
      PythonLiteral arguments = Container(')', depth);
      if (arguments.items.size() == 1) return arguments.items.front();
      return arguments;
    }
    return {.text = std::string(word)};
  }

  PythonLiteral Container(char closer, int depth) {
    PythonLiteral container = {.is_container = true};
    while (!Accept(closer)) {
      if (closer == '}') {
        container.keys.push_back(Value(depth + 1).text);
        if (!Accept(':')) Refuse("':'");
      }
      container.items.push_back(Value(depth + 1));
      if (Accept(closer)) break;
      if (!Accept(',')) Refuse(Format("',' or '{}'", closer));
    }
    return container;
  }

  std::string String(unsigned char quote) {
    std::string text;
    for (unsigned char byte = Next(); byte != quote; byte = Next()) {
      AppendUtf8(byte == '\\' ? Escape() : Character(byte), text);
    }
    return text;
  }

  uint32_t Character(unsigned char lead) {
    const int length = std::countl_one(lead);
    if (length == 0) return lead;
    if (length == 1 || length > 4) Refuse("UTF-8");
    uint32_t code = lead & (0x7FU >> length);
    for (int i = 1; i < length; ++i) {
      const unsigned char byte = Next();
      if (std::countl_one(byte) != 1) Refuse("UTF-8");
      code = code << 6 | (byte & 0x3FU);
    }
    return code;
  }

  uint32_t Escape() {
    const unsigned char letter = Next();
    if (letter == 'u') return Utf16();
    if (letter == 'x' || letter == 'U') return Hexadecimal(letter == 'x' ? 2 : 8);
    const size_t control = std::string_view("nrt").find(static_cast<char>(letter));
    return control == std::string_view::npos ? Character(letter) : "\n\r\t"[control];
  }

  // JSON writes a character above U+FFFF as two halves.
  uint32_t Utf16() {
    const uint32_t high = Hexadecimal(4);
    if (high >> 10 != 0x36 || !source_.substr(at_).starts_with("\\u")) return high;
    at_ += 2;
    return 0x10000 + ((high & 0x3FF) << 10) + (Hexadecimal(4) & 0x3FF);
  }

  uint32_t Hexadecimal(size_t count) {
    const std::string_view digits = source_.substr(at_, count);
    const std::optional<uint32_t> code = ToNumber<uint32_t>(digits, 16);
    if (digits.size() < count || !code) Refuse("hexadecimal digits");
    at_ += count;
    return *code;
  }

  std::string_view source_;
  size_t at_ = 0;
};

}  // namespace

const PythonLiteral& PythonLiteral::At(std::string_view key) const {
  const auto found = std::ranges::find(keys, key);
  if (found == keys.end()) ThrowInvalid("the key '{}' is missing", key);
  return items[found - keys.begin()];
}

PythonLiteral ParsePythonLiteral(std::string_view source) { return Parser(source).Whole(); }

int WholeNumber(const std::string& text, int least) {
  const std::optional<int> value = ToNumber<int>(text);
  if (!value || *value < least) ThrowInvalid("'{}' is not a whole number of at least {}", text, least);
  return *value;
}

std::vector<std::string> LabelsFrom(const PythonLiteral& names) {
  if (!names.is_container) ThrowInvalid("it is not a list or a dictionary");
  std::map<int, std::string> by_index;
  for (size_t i = 0; i < names.items.size(); ++i) {
    if (names.items[i].is_container) ThrowInvalid("item {} is not a name", i + 1);
    const int index = names.keys.empty() ? static_cast<int>(i) : WholeNumber(names.keys[i], 0);
    if (!by_index.emplace(index, names.items[i].text).second) ThrowInvalid("class {} is named twice", index);
  }
  std::vector<std::string> labels;
  for (const auto& [index, label] : by_index) {
    if (index != std::ssize(labels)) ThrowInvalid("class {} has no name", labels.size());
    labels.push_back(label);
  }
  return labels;
}

}  // namespace assay
