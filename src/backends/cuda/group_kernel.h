// Several small kernels that do not depend on each other, in one launch.
#pragma once

#include "backends/cuda/step_kernels.h"

namespace assay::cuda {

// Each index of this kernel is one warp, which runs one of the parts.
struct GroupKernel {
  static constexpr int kLanes = 32;
  static constexpr int kMostParts = 7;  // A kernel's arguments may take 4 KB.

  // A tagged union, since device code cannot use std::variant.
  struct Part {
    enum Kind : uint8_t { kMap, kConv, kPool, kResize, kLine };

    Part() : map() {}
    explicit Part(const MapKernel& kernel) : map(kernel) {}
    explicit Part(const ConvKernel& kernel) : kind(kConv), conv(kernel) {}
    explicit Part(const PoolKernel& kernel) : kind(kPool), pool(kernel) {}
    explicit Part(const ResizeKernel& kernel) : kind(kResize), resize(kernel) {}
    explicit Part(const LineKernel& kernel) : kind(kLine), line(kernel) {}

    Kind kind = kMap;
    uint32_t count = 0;  // Of the kernel's own indices.
    uint32_t warps = 0;
    union {
      MapKernel map;
      ConvKernel conv;
      PoolKernel pool;
      ResizeKernel resize;
      LineKernel line;
    };
  };

  Part parts[kMostParts];

  ASSAY_BOTH void operator()(uint32_t warp, Lanes lanes) const {
    const Part* part = parts;
    for (; warp >= part->warps; ++part) warp -= part->warps;
    if (part->kind == Part::kLine) return part->line(warp, lanes);
    for (int lane = lanes.lane; lane < kLanes; lane += lanes.count) {
      const uint32_t index = (warp * kLanes) + lane;
      if (index >= part->count) return;
      if (part->kind == Part::kMap) part->map(index, {});
      if (part->kind == Part::kConv) part->conv(index, {});
      if (part->kind == Part::kPool) part->pool(index, {});
      if (part->kind == Part::kResize) part->resize(index, {});
    }
  }
};

static_assert(sizeof(GroupKernel) <= 4000);

}  // namespace assay::cuda
