#include "backends/cuda/picture_run.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"

namespace assay::cuda {
namespace {

template <typename T>
int64_t BytesOf(const std::vector<T>& values) {
  return std::ssize(values) * int64_t{sizeof(T)};
}

int64_t RowBytes(const PictureView& picture) { return int64_t{picture.width} * ChannelCount(picture.format); }

int64_t ResultBytes(const PictureWork& work) {
  if (const auto* filter = std::get_if<AnchorFilter>(&work.reduction))
    return int64_t{filter->anchors} * (filter->fields + 1) * 4;
  const auto* mask = std::get_if<MaskChoice>(&work.reduction);
  return mask == nullptr ? 0 : std::ssize(mask->rows) * std::ssize(mask->columns);
}

// One sample of a dense tensor, seen with other strides.
Operand SampleOf(const Place& place, size_t sample, std::vector<int64_t> strides, char* block) {
  return place.With({{}, std::move(strides), static_cast<int64_t>(sample) * place.layout.strides[0]})
      .In(block);
}

}  // namespace

void Mirror::Reserve(const Device& device, int64_t needed) {
  if (needed <= bytes) return;
  *this = {};
  // With some room to spare, since pictures come in many sizes and pinning memory is slow.
  const int64_t room = needed + (needed / 4);
  *this = {device.Allocate(room), device.AllocatePinned(room), room};
}

PictureRun::PictureRun(const Device& device, Stream& stream, Mirror& mirror,
                       std::span<const PictureWork> pictures)
    : stream_(stream), mirror_(mirror), pictures_(pictures) {
  int64_t end = 0;
  const auto take = [&](int64_t bytes) { return std::exchange(end, end + RoundUp(bytes, 256)); };
  for (const PictureWork& work : pictures) {
    const PixelTransform& transform = work.transform;
    const auto* mask = std::get_if<MaskChoice>(&work.reduction);
    parts_.push_back({take(RowBytes(transform.picture) * transform.picture.height),
                      take(BytesOf(transform.across.table)), take(BytesOf(transform.down.table)),
                      take(BytesOf(transform.levels)), take(mask == nullptr ? 0 : BytesOf(mask->rows)),
                      take(mask == nullptr ? 0 : BytesOf(mask->columns)), take(sizeof(int)),
                      take(ResultBytes(work)), end});
  }
  mirror.Reserve(device, end);
}

void PictureRun::Stage(const PictureWork& work, const Parts& parts) const {
  const auto put = [&](int64_t offset, const auto& values) {
    std::memcpy(mirror_.OnHost(offset), values.data(), BytesOf(values));
  };
  const PictureView& picture = work.transform.picture;
  for (int y = 0; y < picture.height; ++y) {
    std::memcpy(mirror_.OnHost(parts.pixels + (y * RowBytes(picture))),
                picture.data + (y * picture.row_stride), RowBytes(picture));
  }
  put(parts.across, work.transform.across.table);
  put(parts.down, work.transform.down.table);
  put(parts.levels, work.transform.levels);
  if (const auto* mask = std::get_if<MaskChoice>(&work.reduction)) {
    put(parts.rows, mask->rows);
    put(parts.columns, mask->columns);
  }
  std::memset(mirror_.OnHost(parts.counter), 0, sizeof(int));
}

void PictureRun::Prepare(const Place& input, char* block) {
  for (size_t i = 0; i < pictures_.size(); ++i) {
    const PixelTransform& work = pictures_[i].transform;
    const Parts& parts = parts_[i];
    Stage(pictures_[i], parts);
    stream_.Copy(mirror_.OnDevice(parts.pixels), mirror_.OnHost(parts.pixels), parts.result - parts.pixels);

    const auto axis = [&](int64_t table, const FilterAxis& filter, int start, int length) {
      return PrepareKernel::Axis{reinterpret_cast<const int32_t*>(mirror_.OnDevice(table)), filter.count,
                                 filter.taps, start, length};
    };
    const Layout layout = Layout::Dense({1, work.channels, work.height, work.width},
                                        work.is_planar ? RowMajor(4) : ChannelsLast(4));
    PrepareKernel kernel = {.pixels = reinterpret_cast<const uint8_t*>(mirror_.OnDevice(parts.pixels)),
                            .pixel_bytes = ChannelCount(work.picture.format),
                            .arithmetic = work.arithmetic,
                            .across = axis(parts.across, work.across, work.left, work.picture.width),
                            .down = axis(parts.down, work.down, work.top, work.picture.height),
                            .levels = reinterpret_cast<const float*>(mirror_.OnDevice(parts.levels)),
                            .size = {work.channels, work.height, work.width},
                            .output = SampleOf(input, i, layout.strides, block)};
    std::ranges::copy(work.gray_weights, kernel.gray_weights);
    std::ranges::copy(work.source_offsets, kernel.source_offsets);
    stream_.Launch(kernel, static_cast<uint32_t>(ElementCount(layout.shape)));
  }
}

std::vector<Tensor> PictureRun::Reduce(const Place& output, char* block) {
  for (size_t i = 0; i < pictures_.size(); ++i) {
    const Parts& parts = parts_[i];
    auto* counter = reinterpret_cast<int*>(mirror_.OnDevice(parts.counter));
    int64_t end = parts.result;
    if (const auto* filter = std::get_if<AnchorFilter>(&pictures_[i].reduction)) {
      const auto strides = filter->has_fields_first ? std::vector<int64_t>{1, filter->anchors}
                                                    : std::vector<int64_t>{filter->fields, 1};
      // The few kept rows go straight to pinned memory, so the host need not fetch their count first.
      stream_.Launch(AnchorKernel{*filter, SampleOf(output, i, strides, block), counter,
                                  reinterpret_cast<float*>(mirror_.OnHost(parts.result))},
                     filter->anchors);
    } else {
      const auto& mask = std::get<MaskChoice>(pictures_[i].reduction);
      stream_.Launch(
          MaskKernel{
              .scores = SampleOf(output, i,
                                 {mask.class_step, mask.grid_width * mask.cell_step, mask.cell_step}, block),
              .classes = mask.classes,
              .cut = mask.cut,
              .rows = reinterpret_cast<const ResizeTap*>(mirror_.OnDevice(parts.rows)),
              .columns = reinterpret_cast<const ResizeTap*>(mirror_.OnDevice(parts.columns)),
              .width = static_cast<int>(mask.columns.size()),
              .faults = counter,
              .mask = reinterpret_cast<uint8_t*>(mirror_.OnDevice(parts.result))},
          static_cast<uint32_t>(ResultBytes(pictures_[i])));
      end += ResultBytes(pictures_[i]);
    }
    stream_.Copy(mirror_.OnHost(parts.counter), counter, end - parts.counter);
  }
  stream_.Wait();
  std::vector<Tensor> results;
  for (size_t i = 0; i < pictures_.size(); ++i) results.push_back(Collect(pictures_[i], parts_[i]));
  return results;
}

Tensor PictureRun::Collect(const PictureWork& work, const Parts& parts) const {
  const int count = *reinterpret_cast<const int*>(mirror_.OnHost(parts.counter));
  if (const auto* mask = std::get_if<MaskChoice>(&work.reduction)) {
    if (count != 0)
      ThrowInvalid(
          "the mask's scores hold NaN or infinite values, so they cannot be decoded: `assay verify` with "
          "this input as --samples shows where they begin");
    return Tensor::Borrow(DataType::kUint8, {std::ssize(mask->rows), std::ssize(mask->columns)},
                          mirror_.OnHost(parts.result))
        .Clone();
  }
  const int64_t fields = std::get<AnchorFilter>(work.reduction).fields;
  std::vector<const float*> rows;
  for (int64_t i = 0; i < count; ++i)
    rows.push_back(reinterpret_cast<const float*>(mirror_.OnHost(parts.result)) + (i * (fields + 1)));
  std::ranges::sort(rows, {}, [](const float* row) { return row[0]; });
  Tensor kept = Tensor::Uninitialized(DataType::kFloat32, {count, fields});
  for (float* place = kept.values<float>().data(); const float* row : rows)
    place = std::copy_n(row + 1, fields, place);
  return kept;
}

}  // namespace assay::cuda
