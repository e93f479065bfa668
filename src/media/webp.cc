// WebP, through libwebp.
#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "media/codecs.h"

namespace assay {
namespace {

std::string_view Chunk(const WebPDemuxer* container, const char* name) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(container, name, 1, &found) == 0) return {};
  const std::string_view bytes(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return bytes;
}

}  // namespace

Picture DecodeWebp(std::string_view file) {
  const WebPData data = {reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  WebPDemuxState state = WEBP_DEMUX_PARSING_HEADER;
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> container(WebPDemuxPartial(&data, &state),
                                                                       WebPDemuxDelete);
  if (state == WEBP_DEMUX_PARSE_ERROR) RefuseDamaged("WebP", "its chunks do not fit together");
  if (!container || state != WEBP_DEMUX_DONE) RefuseCut("WebP");

  Picture picture = NewRgbPicture(WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_WIDTH),
                                  WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_HEIGHT));
  WebPIterator frame;
  if (WebPDemuxGetFrame(container.get(), 1, &frame) == 0) RefuseDamaged("WebP", "it has no frame");
  // An animation's frame may cover only a part of the canvas. The demuxer has checked that it fits.
  uint8_t* corner = PixelAt(picture, frame.x_offset, frame.y_offset);
  const size_t room = picture.pixels.data() + picture.pixels.size() - corner;
  const bool decoded = WebPDecodeRGBInto(frame.fragment.bytes, frame.fragment.size, corner, room,
                                         picture.width * 3) != nullptr;
  WebPDemuxReleaseIterator(&frame);
  if (!decoded) RefuseDamaged("WebP", "its pixels cannot be decoded");
  return Upright(std::move(picture),
                 OrientationFrom(Chunk(container.get(), "EXIF"), Chunk(container.get(), "XMP ")));
}

}  // namespace assay
