// PPM and PGM, by libjpeg-turbo, which loads them only from a file.
#include <sys/mman.h>
#include <turbojpeg.h>

#include <cstdio>
#include <memory>

#include "media/codecs.h"

namespace assay {

Picture DecodePnm(std::string_view file) {
  const int descriptor = memfd_create("picture", MFD_CLOEXEC);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> in_memory(fdopen(descriptor, "w"), std::fclose);
  const std::unique_ptr<void, void (*)(void*)> loader(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  if (!in_memory || !loader || std::fwrite(file.data(), 1, file.size(), in_memory.get()) != file.size() ||
      std::fflush(in_memory.get()) != 0)
    ThrowUnavailable("there is no memory to decode the picture in");
  // No pixel takes less than a byte, so a header cannot ask for more than the file holds.
  tj3Set(loader.get(), TJPARAM_MAXPIXELS, static_cast<int>(std::min(kMostPixels, std::ssize(file))));
  int width = 0;
  int height = 0;
  int format = TJPF_RGB;
  const std::unique_ptr<unsigned char, void (*)(void*)> pixels(
      tj3LoadImage8(loader.get(), Format("/proc/self/fd/{}", descriptor).c_str(), &width, 1, &height,
                    &format),
      tj3Free);
  if (!pixels) RefuseDamaged("PPM", tj3GetErrorStr(loader.get()));
  return ToRgb({pixels.get(), width, height, ptrdiff_t{3} * width});
}

}  // namespace assay
