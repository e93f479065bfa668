#include "assay/picture.h"

#include <sys/stat.h>

#include "base/files.h"
#include "media/codecs.h"
#include "media/pixels.h"
#include "support/testing.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
using std::string_literals::operator""s;
using testing::ElementsAre;

Picture Gradient(int width, int height) {
  Picture picture = NewRgbPicture(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int channel = 0; channel < 3; ++channel)
        PixelAt(picture, x, y)[channel] = x + 2 * y + 40 * channel;
    }
  }
  return picture;
}

Picture Decode(const std::string& file) { return DecodePicture(std::as_bytes(std::span(file))); }

class PictureFileTest : public testing::Test {
 protected:
  std::string Encoded(const std::string& name) {
    WritePicture(folder_ / name, Gradient(48, 32));
    return ReadFile(folder_ / name);
  }

  TemporaryFolder folder_;
};

TEST_F(PictureFileTest, PngKeepsEveryValue) {
  EXPECT_EQ(Decode(Encoded("new/a.PNG")).pixels, Gradient(48, 32).pixels);
}

TEST_F(PictureFileTest, JpegKeepsValuesClosely) {
  const Picture read = Decode(Encoded("a.jpg"));
  const Picture written = Gradient(48, 32);
  ASSERT_EQ(read.pixels.size(), written.pixels.size());
  for (size_t i = 0; i < read.pixels.size(); ++i) ASSERT_NEAR(read.pixels[i], written.pixels[i], 4);
}

TEST_F(PictureFileTest, WritesAnyFormatAndStride) {
  const std::vector<uint8_t> bytes = {1, 2, 3, 4, 0, 5, 6, 7, 8, 0};
  const auto written = [&](PictureView view) {
    WritePicture(folder_ / "a.png", view);
    return ReadPicture(folder_ / "a.png").pixels;
  };
  EXPECT_THAT(written({bytes.data(), 1, 2, 5, PixelFormat::kBgra}), ElementsAre(3, 2, 1, 7, 6, 5));
  EXPECT_THAT(written({bytes.data(), 1, 2, 5, PixelFormat::kGray}), ElementsAre(1, 1, 1, 5, 5, 5));
  EXPECT_THAT(written({&bytes[5], 1, 2, -5, PixelFormat::kRgb}), ElementsAre(5, 6, 7, 1, 2, 3));
}

TEST_F(PictureFileTest, AFailedWriteLeavesTheOldFile) {
  const std::string old = Encoded("a.jpg");
  const Picture picture = Gradient(2, 2);
  EXPECT_ERROR(WritePicture(folder_ / "a.jpg", Picture()), "it is empty");
  EXPECT_ERROR(WritePicture(folder_ / "a.jpg", {nullptr, 2, 2, 6}), "no pixels");
  EXPECT_ERROR(WritePicture(folder_ / "a.jpg", {picture.pixels.data(), 2, 2, 5}), "row_stride is 5");
  EXPECT_ERROR(WritePicture(folder_ / "a.jpg", NewRgbPicture(70000, 1)), "write a PNG");
  EXPECT_ERROR(WritePicture(folder_ / "a.gif", picture), "must end in .png, .jpg or .jpeg");
  EXPECT_EQ(ReadFile(folder_ / "a.jpg"), old);
}

TEST_F(PictureFileTest, ForeignFilesAreNamedForWhatTheyAre) {
  const auto read = [&](const std::string& bytes) {
    WriteFileAtomically(folder_ / "a.jpg", bytes);
    ReadPicture(folder_ / "a.jpg");
  };
  EXPECT_ERROR(read(""), "a.jpg' is an empty file");
  EXPECT_ERROR(read("version https://git-lfs.github.com/spec/v1\n"), "is a Git LFS pointer");
  EXPECT_ERROR(read("<!DOCTYPE html>"), "is a web page");
  EXPECT_ERROR(read("BMW\nAudi\n"), "is a text file");
  EXPECT_ERROR(read("\0\0\0\30ftypheic\0\0\0\0"s), "HEIC, which cannot be read");
  EXPECT_ERROR(ReadPicture(folder_ / "missing.jpg"), "does not exist");
  EXPECT_ERROR(ReadPicture(folder_.path()), "is a folder");
}

TEST_F(PictureFileTest, AnAbsurdSizeIsRefusedBeforeDecoding) {
  std::string jpeg = Encoded("a.jpg");
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xEA\x60\xEA\x60");
  EXPECT_ERROR(Decode(jpeg), "60000 by 60000 pixels, which is over the limit");
}

TEST_F(PictureFileTest, LostPixelsAreAnErrorButStrayBytesAreNot) {
  std::string jpeg = Encoded("a.jpg");
  EXPECT_ERROR(Decode(jpeg.substr(0, jpeg.size() - 60) + "\xFF\xD9"), "the JPEG file is damaged");
  EXPECT_EQ(Decode(jpeg.insert(jpeg.find("\xFF\xC0"), "abc") + "trailer").width, 48);

  std::string png = Encoded("a.png");
  png[png.find("IDAT") + 20] ^= 1;
  EXPECT_ERROR(Decode(png), "the PNG file is damaged");
}

TEST_F(PictureFileTest, ListsPicturesInNaturalOrder) {
  const std::string png = Encoded("10.png");
  for (const char* name : {"2.png", "sub/unnamed", ".hidden.png", ".cache/1.png"})
    WriteFileAtomically(folder_ / name, png);
  for (const char* name : {"broken.JPG", "notes.txt"}) WriteFileAtomically(folder_ / name, "words");
  fs::create_directory_symlink(folder_.path(), folder_ / "sub/loop");
  ASSERT_EQ(mkfifo((folder_ / "pipe.png").c_str(), 0600), 0);

  EXPECT_THAT(ListPictures(folder_.path()), ElementsAre(folder_ / "2.png", folder_ / "10.png",
                                                        folder_ / "broken.JPG", folder_ / "sub/unnamed"));
  EXPECT_ERROR(ListPictures(folder_ / "missing"), "No such file or directory");
}

TEST(OrientationTest, DamagedMetadataChangesNothing) {
  EXPECT_EQ(OrientationFrom("II*\0\xFF\xFF\xFF\x7F"s, "tiff:Orientation=\""), 1);
  EXPECT_EQ(Upright(Gradient(3, 2), 9).pixels, Gradient(3, 2).pixels);
}

}  // namespace
}  // namespace assay
