#include "base/format.h"

#include <gtest/gtest.h>

#include <limits>

namespace assay {
namespace {

template <typename... Args>
std::string FormatAsAModuleDoes(std::string_view pattern, const Args&... arguments) {
  return FormatValues(pattern, {ToFormatValue(arguments)...});
}

TEST(PortableFormat, WritesEachTypeAsStdFormatDoes) {
  EXPECT_EQ(
      FormatAsAModuleDoes("{} {} {} {} {}", true, 'x', -3, uint8_t{200}, std::numeric_limits<size_t>::max()),
      "true x -3 200 18446744073709551615");
  EXPECT_EQ(FormatAsAModuleDoes("{} {} '{}' {}", 0.1F, 0.1, std::string("a"), "b"), "0.1 0.1 'a' b");
}

TEST(PortableFormat, HonoursSpecificationsAndPositions) {
  EXPECT_EQ(FormatAsAModuleDoes("{:.3g} {:04x} {:>3} {{}}", 3.14159, 255, "a"), "3.14 00ff   a {}");
  EXPECT_EQ(FormatAsAModuleDoes("{1}{0}", 1, 2), "21");
  EXPECT_EQ(FormatAsAModuleDoes("no values"), "no values");
}

}  // namespace
}  // namespace assay
