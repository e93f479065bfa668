// The values that flags take. Each parser throws, quoting the text and the form that it needs.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "assay/build.h"

namespace assay::cli {

int ParseWhole(std::string_view text, int least, int most = std::numeric_limits<int>::max());
double ParseNumber(std::string_view text, double least, double most);
// "1%" or "0.01".
double ParseShare(std::string_view text);
double ParseSeconds(std::string_view text);

// "480", or "640x960" with the height first.
Size ParseSize(std::string_view text);

// "1,4,8", or "4" for 4,4,4.
BatchProfile ParseBatch(std::string_view text);

// "images=1x3x224x224".
std::pair<std::string, Shape> ParseNamedShape(std::string_view text);

// "4G", "512M", "4GiB" or a number of bytes. Units are powers of 1024.
int64_t ParseBytes(std::string_view text);

// A count of classes, or "all".
int ParseTop(std::string_view text);

}  // namespace assay::cli
