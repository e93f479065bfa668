// Disposable files that save time, such as kernel choices. Losing one costs nothing else.
#pragma once

#include <string>
#include <string_view>

namespace assay {

// They live in $XDG_CACHE_HOME/assay, or ~/.cache/assay. `name` is a plain file name.

// Returns an empty string if the file is missing or damaged.
std::string ReadUserCache(const std::string& name);
// A failure is ignored, since a robot's disk may well be read-only.
void WriteUserCache(const std::string& name, std::string_view bytes);

}  // namespace assay
