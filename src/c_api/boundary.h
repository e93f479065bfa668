// What every function of the C interface does at its edge: checking arguments, and turning exceptions into
// codes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "assay/c_api.h"
#include "assay/picture.h"
#include "base/error.h"

namespace assay {

// Keeps the message of the exception that is being handled for assay_last_error, and returns its status.
assay_status RecordException() noexcept;

template <typename Work>
assay_status Guarded(const Work& work) noexcept {
  try {
    work();
    return ASSAY_OK;
  } catch (...) {
    return RecordException();
  }
}

template <typename T>
T* NotNull(T* pointer, std::string_view parameter) {
  if (pointer == nullptr) ThrowInvalid("'{}' is NULL", parameter);
  return pointer;
}

// Sets `*handle` to the unique_ptr that `make` returns, or to null if that throws.
template <typename Handle, typename Make>
assay_status Create(Handle** handle, std::string_view parameter, const Make& make) noexcept {
  return Guarded([&] {
    *NotNull(handle, parameter) = nullptr;
    *handle = make().release();
  });
}

// An empty array may be null.
template <typename T>
std::span<T> SpanOf(T* values, size_t count, std::string_view parameter) {
  return {count == 0 ? values : NotNull(values, parameter), count};
}

// Returns null if the index is out of range.
template <typename List>
const typename List::value_type* ItemAt(const List& list, size_t index) {
  return index < list.size() ? &list[index] : nullptr;
}

PictureView PictureOf(const uint8_t* pixels, int32_t width, int32_t height, ptrdiff_t row_stride,
                      assay_pixel_format format);

}  // namespace assay
