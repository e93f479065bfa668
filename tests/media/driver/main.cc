// Prints a picture file as a PPM, for the tests that compare our decoders with Pillow's.
#include <cstdio>

#include "assay/error.h"
#include "assay/picture.h"

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: media_driver PICTURE\n", stderr);
    return 2;
  }
  try {
    const assay::Picture picture = assay::ReadPicture(arguments[1]);
    std::printf("P6 %d %d 255\n", picture.width, picture.height);
    std::fwrite(picture.pixels.data(), 1, picture.pixels.size(), stdout);
    return 0;
  } catch (const assay::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
