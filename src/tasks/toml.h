// Parsing TOML that comes from outside.
#pragma once

#include <string_view>

// Bad input, such as "[+a]", breaks what the library assumes on its way to refusing it. With NDEBUG it would
// let the compiler rely on that.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

namespace assay {

// Errors start with "`source_name`:LINE".
toml::table ParseToml(std::string_view text, std::string_view source_name);

}  // namespace assay
