// Content hashes, which tell whether a file has changed. They are no defence against forgery.
#pragma once

#include <string>
#include <string_view>

namespace assay {

// XXH3-128, as 32 lower-case hexadecimal digits: what `xxhsum -H2` prints.
std::string HashOf(std::string_view bytes);

}  // namespace assay
