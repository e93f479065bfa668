#include "c_api/boundary.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <new>

#include "assay/inspect.h"

namespace assay {
namespace {

// Of a fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 4096> last_error{};

assay_status Record(assay_status status, std::string_view message) {
  size_t length = std::min(message.size(), last_error.size() - 1);
  // A long message is not cut inside a UTF-8 character.
  while (length > 0 && length < message.size() && (message[length] & 0xC0) == 0x80) --length;
  *std::copy_n(message.begin(), length, last_error.begin()) = '\0';
  return status;
}

assay_status StatusOf(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalid:
      return ASSAY_INVALID;
    case ErrorKind::kUnsupported:
      return ASSAY_UNSUPPORTED;
    case ErrorKind::kUnavailable:
      return ASSAY_UNAVAILABLE;
    case ErrorKind::kFailedCheck:
      return ASSAY_FAILED_CHECK;
    case ErrorKind::kInternal:
      break;
  }
  return ASSAY_INTERNAL;
}

}  // namespace

assay_status RecordException() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return Record(StatusOf(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return Record(ASSAY_OUT_OF_MEMORY, "out of memory");
  } catch (const std::system_error& error) {  // Of a file, or of starting a thread.
    return Record(ASSAY_UNAVAILABLE, error.what());
  } catch (const std::exception& error) {
    return Record(ASSAY_INTERNAL, error.what());
  } catch (...) {
    return Record(ASSAY_INTERNAL, "an exception of an unknown type");
  }
}

PictureView PictureOf(const uint8_t* pixels, int32_t width, int32_t height, ptrdiff_t row_stride,
                      assay_pixel_format format) {
  using enum PixelFormat;
  static constexpr std::array kFormats = {kRgb, kBgr, kGray, kRgba, kBgra};  // By their codes in c_api.h.
  if (format < 0 || format >= std::ssize(kFormats))
    ThrowInvalid("{} is no pixel format: give one such as ASSAY_RGB", format);
  return {NotNull(pixels, "pixels"), width, height, row_stride, kFormats[format]};
}

}  // namespace assay

int32_t assay_c_api_version() { return ASSAY_C_API_VERSION; }
// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a view of a literal.
const char* assay_version() { return assay::Version().data(); }
const char* assay_last_error() { return assay::last_error.data(); }
