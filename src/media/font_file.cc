#include "media/font.h"

// The assembler copies the file in at once; as a C++ array it would take seconds to compile.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "assay_font_begin:\n"
    ".incbin \"" ASSAY_FONT
    "\"\n"
    "assay_font_end:\n"
    ".popsection\n");

namespace assay {

[[gnu::visibility("hidden")]] extern const unsigned char kFontBegin[] asm("assay_font_begin");
[[gnu::visibility("hidden")]] extern const unsigned char kFontEnd[] asm("assay_font_end");

std::span<const unsigned char> FontFile() { return {&kFontBegin[0], &kFontEnd[0]}; }

}  // namespace assay
