#include "html/page.h"

#include <cstdint>

#include "base/error.h"
#include "base/files.h"
#include "graph/onnx.h"
#include "media/codecs.h"

namespace assay {
namespace {

// The policy forbids scripts and requests, whatever might get into the page. A report is known again by
// this text.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
)";

constexpr std::string_view kCommonStyle =
    R"(body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; max-width: 960px; margin: 24px auto; padding: 0 16px; overflow-wrap: anywhere; }
h1 { font-size: 24px; margin: 0; } h2 { font-size: 17px; margin: 22px 0 2px; } p { margin: 2px 0 8px; color: #566070; }
table { border-collapse: collapse; width: 100%; } td { border-top: 1px solid #e2e6ec; padding: 4px 12px 4px 0; vertical-align: top; }
)";

}  // namespace

std::string PageStart(std::string_view style) {
  return Format("{}{}{}</style>\n", kHead, kCommonStyle, style);
}

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? Format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string EmbedPicture(PictureView picture) {
  return "data:image/jpeg;base64," + ToBase64(EncodeJpeg(picture));
}

void RequireReplaceableByReport(const std::filesystem::path& file) {
  RequireWritable(file);
  if (!std::filesystem::is_regular_file(file)) return;
  if (const std::string start = ReadFileStart(file, kHead.size()); !start.empty() && start != kHead)
    ThrowInvalid("--report would replace '{}', which is no report of Assay's: choose another name",
                 file.string());
}

}  // namespace assay
