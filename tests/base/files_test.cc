#include "base/files.h"

#include "base/file_kind.h"
#include "base/text.h"
#include "support/testing.h"

namespace assay {
namespace {

using std::string_literals::operator""s;

std::string AsText(const std::string& bytes) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder / "text", bytes);
  return ReadTextFile(folder / "text");
}

TEST(TextFile, ReadsAsWindowsSavesIt) {
  EXPECT_EQ(AsText("\xEF\xBB\xBFx\r\ny\r\n"), "x\ny\n");
  EXPECT_EQ(AsText("\xFF\xFE\xE9\0\r\0\n\0"s), "é\n");
  EXPECT_EQ(AsText("\xFE\xFF\0\xE9\0\n"s), "é\n");
  EXPECT_EQ(AsText("x\ry"), "x\ny");
}

TEST(TextFile, NamesTheLineThatIsNotText) { EXPECT_ERROR(AsText("cat\ncaf\xE9\n"), "line 2 is not UTF-8"); }

TEST(Files, NameTheCause) {
  const TemporaryFolder folder;
  EXPECT_ERROR(ReadFile(folder / "absent"), "does not exist");
  EXPECT_ERROR(ReadFile(folder.path()), "is a folder");
  EXPECT_ERROR(WriteFileAtomically(folder.path(), "x"), "is a folder");
}

TEST(Files, AreWrittenThroughLinksAndIntoNewFolders) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder / "new/file", "old");
  std::filesystem::create_symlink(folder / "new/file", folder / "link");
  WriteFileAtomically(folder / "link", "new");
  EXPECT_EQ(ReadFile(folder / "new/file"), "new");
}

TEST(FileKind, RecognisesWhatUsersMistakeForAModel) {
  EXPECT_EQ(KindOfBytes(""), FileKind::kEmpty);
  EXPECT_EQ(KindOfBytes("version https://git-lfs.github.com/spec/v1\n"), FileKind::kLfsPointer);
  EXPECT_EQ(KindOfBytes("ftrt\0\0\0\0"s), FileKind::kTensorRtPlan);
  EXPECT_EQ(KindOfBytes("PK\x03\x04"s + std::string(22, '\0') + "\x0A\0\0\0m/data.pkl"s),
            FileKind::kCheckpoint);
  EXPECT_EQ(KindOfBytes("\x08\x07\x12\x07pytorch"), FileKind::kOnnx);
  EXPECT_EQ(KindOfBytes("BMW parts list\n"), FileKind::kText);
}

TEST(Suggestion, NamesOnlyANearWord) {
  const std::vector<std::string> keys = {"color", "layout", "divide_by"};
  EXPECT_EQ(Suggestion("colour", keys), " (did you mean 'color'?)");
  EXPECT_EQ(Suggestion("threshold", keys), "");
}

}  // namespace
}  // namespace assay
