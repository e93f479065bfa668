// 8-bit resizing that equals OpenCV's, Pillow's and PyTorch's bit for bit.
//
// One grey level changes some of a model's answers, so "close" is not enough. Only a window of the
// result is computed, and it is handed over a row at a time, while the row is still in the cache.
#pragma once

#include <cstdint>
#include <functional>
#include <memory_resource>

#include "assay/picture.h"
#include "base/picture_work.h"
#include "preprocess/picture_recipe.h"

namespace assay {

// One axis of a resize: the picture becomes `length` long, and `count` pixels from `first` are wanted.
struct ResizeAxis {
  int64_t length = 0;
  int64_t first = 0;
  int count = 0;
};

// Gets the window's rows in order, counted from 0, in the source's pixel format.
using RowSink = std::function<void(int row, const uint8_t* pixels)>;

// cv2.resize with INTER_LINEAR.
void ResizeAsOpenCv(PictureView source, ResizeAxis columns, ResizeAxis rows, const RowSink& sink,
                    std::pmr::memory_resource* memory);

// Image.resize with BILINEAR or BICUBIC, or PyTorch's antialiased resize of uint8, which derives from it.
void ResizeAsPillow(PictureView source, ResizeAxis columns, ResizeAxis rows, const PictureRecipe& input,
                    const RowSink& sink, std::pmr::memory_resource* memory);

// Both set the transform's arithmetic and its two axes, for its picture.
void DescribeAsOpenCv(ResizeAxis columns, ResizeAxis rows, PixelTransform& transform);
void DescribeAsPillow(ResizeAxis columns, ResizeAxis rows, const PictureRecipe& input,
                      PixelTransform& transform);

}  // namespace assay
