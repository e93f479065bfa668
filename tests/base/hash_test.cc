#include "base/hash.h"

#include "support/testing.h"

namespace assay {
namespace {

// Engine files hold these hashes, so they may never change.
TEST(Hash, EqualsXxhsum) {
  EXPECT_EQ(HashOf(""), "99aa06d3014798d86001c324468d497f");
  EXPECT_EQ(HashOf("assay"), "010c11733b2f38a3487b764007d67761");
}

}  // namespace
}  // namespace assay
