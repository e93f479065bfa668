// Disposable files that save time, such as kernel choices. Losing one costs nothing else.
#pragma once

#include <string>
#include <string_view>

namespace assay {

// They live in $XDG_CACHE_HOME/assay, or ~/.cache/assay. `name` is a plain file name.

// Empty if there is no such file, or if it is damaged.
std::string ReadUserCache(const std::string& name);
// A failure is ignored, since a robot's disk may well be read-only.
void WriteUserCache(const std::string& name, std::string_view bytes);

}  // namespace assay
