#include "tasks/toml.h"

#include "base/error.h"
#include "base/limits.h"

namespace assay {

namespace {

// The length of the string or the comment that the text starts with.
size_t LengthOfLiteral(std::string_view text) {
  const bool is_long = text.starts_with(R"(""")") || text.starts_with("'''");
  const std::string_view closer = text[0] == '#' ? "\n" : text.substr(0, is_long ? 3 : 1);
  size_t end = closer.size();
  while (end < text.size() && !text.substr(end).starts_with(closer))
    end += text[0] == '"' && text[end] == '\\' ? 2 : 1;
  // A long string's content may itself end in quotes.
  return std::min(is_long ? text.find_first_not_of(text[0], end) : end + 1, text.size());
}

// The library limits the nesting of brackets, but each dot of a key is a level of its recursion too.
void RequireShallowKeys(std::string_view text, std::string_view source_name) {
  for (int dots = 0; !text.empty();) {
    const char c = text[0];
    if (c == ',' || c == '=' || c == '\n' || c == '#') dots = 0;
    if (c == '.' && ++dots > kDeepestNesting)
      ThrowInvalid("{}: a key is nested more than {} deep: check that it is a recipe", source_name,
                   kDeepestNesting);
    text.remove_prefix(c == '"' || c == '\'' || c == '#' ? LengthOfLiteral(text) : 1);
  }
}

}  // namespace

toml::table ParseToml(std::string_view text, std::string_view source_name) {
  RequireShallowKeys(text, source_name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    ThrowInvalid("{}:{}: this is not valid TOML: {}; correct that line", source_name,
                 error.source().begin.line, error.description());
  }
}

}  // namespace assay
