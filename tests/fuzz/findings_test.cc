// findings/READER/ holds each file that once crashed that reader, or got no message of ours from it.
#include <gtest/gtest.h>

#include "base/files.h"
#include "fuzz/readers.h"

namespace assay {
namespace {

TEST(Findings, AreReadOrRefused) {
  int count = 0;
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator("tests/fuzz/findings")) {
    const Reader reader = Readers().at(folder.filename());
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
      EXPECT_NO_THROW(ReadOrRefuse(reader, ReadFile(file))) << file;
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace assay
