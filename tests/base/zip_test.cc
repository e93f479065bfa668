#include "base/zip.h"

#include "base/file_kind.h"
#include "base/files.h"
#include "support/testing.h"

namespace assay {
namespace {

class Zip : public testing::Test {
 protected:
  Zip() {
    const std::vector<ZipMember> members = {{"manifest.json", "{}"}, {"b/weights", weights_}, {"a", ""}};
    WriteZip(path_, members);
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "archive.zip";
  std::string weights_ = std::string(1000, 'w');
};

TEST_F(Zip, KeepsMembersInOrderAndUncompressed) {
  const ZipReader reader(path_);
  EXPECT_THAT(reader.names(), testing::ElementsAre("manifest.json", "b/weights", "a"));
  EXPECT_EQ(reader.Read("b/weights"), weights_);
  EXPECT_EQ(reader.Read("a"), "");
  EXPECT_TRUE(reader.Contains("a"));
  EXPECT_FALSE(reader.Contains("weights"));
  EXPECT_ERROR(reader.Read("weights"), "'weights' is missing");
  EXPECT_THAT(ReadFile(path_), testing::HasSubstr(weights_));
  EXPECT_EQ(KindOfFile(path_), FileKind::kEngine);
}

TEST_F(Zip, DoesNotRecordTheTime) { EXPECT_EQ(ReadFile(path_).substr(10, 4), std::string("\0\0\x21\0", 4)); }

TEST_F(Zip, MayBeEmpty) {
  WriteZip(path_, {});
  EXPECT_THAT(ZipReader(path_).names(), testing::IsEmpty());
}

TEST_F(Zip, LeavesTheOldFileWhenANameRepeats) {
  const std::string before = ReadFile(path_);
  const std::vector<ZipMember> members = {{"twin", "1"}, {"twin", "2"}};
  EXPECT_ERROR(WriteZip(path_, members), "'twin'");
  EXPECT_EQ(ReadFile(path_), before);
}

TEST_F(Zip, NamesACutOrForeignFile) {
  WriteFileAtomically(path_, ReadFileStart(path_, 500));
  EXPECT_ERROR(ZipReader{path_}, "archive.zip' is cut short");
  WriteFileAtomically(path_, "");
  EXPECT_ERROR(ZipReader{path_}, "an empty file");
  EXPECT_ERROR(ZipReader{folder_ / "absent"}, "does not exist");
}

TEST_F(Zip, FindsAChangedByte) {
  std::string bytes = ReadFile(path_);
  bytes[bytes.find(weights_) + 500] = 'x';
  WriteFileAtomically(path_, bytes);
  EXPECT_ERROR(ZipReader(path_).Read("b/weights"), "checksum");
}

TEST_F(Zip, DoesNotTrustADeclaredSize) {
  std::string bytes = ReadFile(path_);
  constexpr size_t kSizeField = 24;
  bytes.replace(bytes.find("PK\x01\x02") + kSizeField, 4, "\xF0\xFF\xFF\xFF");
  WriteFileAtomically(path_, bytes);
  EXPECT_ERROR(ZipReader(path_).Read("manifest.json"), "is damaged");
}

}  // namespace
}  // namespace assay
