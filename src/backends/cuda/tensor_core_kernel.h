// An FP16 convolution on tensor cores, as an implicit matrix product with its whole epilogue.
//
// cuDNN has no fused tensor-core engine for some common layers: on Turing, any with SiLU that reads or writes
// a slice of a concatenation; on every GPU, those with hard swish, or whose input is not yet NHWC. This
// kernel takes them in one launch, and needs no compiling at run time. It is timed against cuDNN's engines.
//
// A warp computes 32 pixels by 32 channels with mma.m16n8k8, straight from global memory. A sum does not
// depend on the order of its terms, so each lane loads any 8 neighbouring input channels at once, with their
// weights, and feeds them to four instructions. Filters are assigned to columns so that a lane ends with 8
// neighbouring output channels. Both make for 16-byte accesses, without shared memory.
//
// On the host, one thread plays all 32 lanes, and the instruction is computed from PTX's fragment layout.
#pragma once

#include <cstring>

#include "backends/cuda/step_kernels.h"

#ifdef __CUDA_ARCH__
#define ASSAY_UNROLL _Pragma("unroll")  // Arrays stay in registers only if every index is a constant.
#else
#define ASSAY_UNROLL
#endif

namespace assay::cuda {

struct TensorCoreConvKernel {
  static constexpr int kLanes = 32;
  static constexpr int kTile = 32;   // Pixels, and output channels, of one warp.
  static constexpr int kVector = 8;  // FP16 values in 16 bytes.
  static constexpr int kBlocks = 4;  // Of 8 pixels, or 8 filters, in a tile.
#ifdef __CUDA_ARCH__
  static constexpr int kLanesPerThread = 1;
#else
  static constexpr int kLanesPerThread = kLanes;
#endif

  // Neither grouped nor transposed. The weights are FP16 [filters, rows, columns, channels], with the filters
  // and channels padded with zeros to multiples of kVector. The other operands may have any strides and type.
  ConvKernel conv;
  uint32_t pixels = 0;  // Of the whole batch.
  // Whether the operand is FP16, with its channels in whole, aligned vectors.
  bool is_input_aligned = false;
  bool is_output_aligned = false;

  struct alignas(16) Vector {
    uint32_t pairs[kVector / 2];
  };

  struct Operands {
    Vector pixels[kBlocks];
    Vector filters[kBlocks];
  };

  // The registers of one lane. Lane 4 * row + part holds that row of each block, and that part of its values.
  struct Lane {
    Element pixels[kBlocks];  // `channel` is the first of its outputs. `sample` is -1 past the last pixel.
    int first_filter;
    Operands now;
    float sums[kBlocks][kVector];
  };

  ASSAY_BOTH static int VectorsIn(int channels) { return (channels + kVector - 1) / kVector; }
  ASSAY_BOTH uint32_t ChannelTiles() const { return (conv.output_size.channels + kTile - 1) / kTile; }

  ASSAY_BOTH static Vector Pack(const float (&values)[kVector]) {
    Half halves[kVector];
    ASSAY_UNROLL
    for (int i = 0; i < kVector; ++i) halves[i] = static_cast<Half>(values[i]);
    Vector vector;
    memcpy(&vector, halves, sizeof(vector));
    return vector;
  }

  // Never dereferenced as such on the host, where that would break the aliasing rules.
  ASSAY_BOTH static Vector* VectorAt(const Operand& operand, int64_t offset) {
    return reinterpret_cast<Vector*>(static_cast<Half*>(operand.data) + offset);
  }

  ASSAY_BOTH static void Move(Vector* to, const Vector* from) {
#ifdef __CUDA_ARCH__
    *reinterpret_cast<uint4*>(to) = *reinterpret_cast<const uint4*>(from);
#else
    if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % sizeof(Vector) != 0)
      __builtin_trap();  // As the GPU would.
    memcpy(to, from, sizeof(Vector));
#endif
  }

  ASSAY_BOTH Lane Begin(uint32_t tile, int lane) const {
    const int row = lane / 4;
    const int first_channel = static_cast<int>(tile % ChannelTiles()) * kTile;
    Lane state = {};
    state.first_filter = first_channel + (row / 2 * kVector) + (row % 2);
    ASSAY_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      const uint32_t pixel = (tile / ChannelTiles() * kTile) + (block * 8) + row;
      Element at = PictureSize{1, conv.output_size.height, conv.output_size.width}.ElementAt(pixel);
      at.channel = first_channel + (lane % 4 * kVector);
      if (pixel >= pixels) at.sample = -1;
      state.pixels[block] = at;
    }
    return state;
  }

  // `vector` counts through a filter's taps and channels. Whatever lies outside the tensors is zero.
  ASSAY_BOTH Operands Load(const Lane& state, int vector) const {
    Operands loaded = {};
    const int tap = vector / VectorsIn(conv.input_size.channels);
    if (tap >= conv.window.y.size * conv.window.x.size) return loaded;
    const int channel = vector % VectorsIn(conv.input_size.channels) * kVector;
    const int down = (tap / conv.window.x.size * conv.window.y.dilation) - conv.window.y.pad_before;
    const int across = (tap % conv.window.x.size * conv.window.x.dilation) - conv.window.x.pad_before;
    ASSAY_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      const int filter = state.first_filter + (2 * block);
      if (filter < conv.output_size.channels) {
        Move(&loaded.filters[block],
             VectorAt(conv.weights, (filter * conv.weights.strides[0]) + (int64_t{vector} * kVector)));
      }
      const Element& at = state.pixels[block];
      const int y = (at.y * conv.window.y.stride) + down;
      const int x = (at.x * conv.window.x.stride) + across;
      if (at.sample < 0 || y < 0 || y >= conv.input_size.height || x < 0 || x >= conv.input_size.width)
        continue;
      const int64_t offset = conv.input.At(at.sample, channel, y, x);
      if (is_input_aligned) {
        Move(&loaded.pixels[block], VectorAt(conv.input, offset));
        continue;
      }
      float values[kVector] = {};
      ASSAY_UNROLL
      for (int i = 0; i < kVector; ++i) {
        if (channel + i < conv.input_size.channels)
          values[i] = conv.input.Load(offset + (i * conv.input.strides[1]));
      }
      loaded.pixels[block] = Pack(values);
    }
    return loaded;
  }

  // One mma.m16n8k8: pixel blocks `top` and `top + 1` times one block of filters, over one pair of each lane.
  ASSAY_BOTH static void Multiply(Lane (&lanes)[kLanesPerThread], int top, int filters, int pair) {
#ifdef __CUDA_ARCH__
    Lane& own = lanes[0];
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(own.sums[top][2 * filters]), "+f"(own.sums[top][(2 * filters) + 1]),
          "+f"(own.sums[top + 1][2 * filters]), "+f"(own.sums[top + 1][(2 * filters) + 1])
        : "r"(own.now.pixels[top].pairs[pair]), "r"(own.now.pixels[top + 1].pairs[pair]),
          "r"(own.now.filters[filters].pairs[pair]));
#else
    // Lane 4 * g + t holds A[g][2t, 2t + 1], the same of row g + 8, B[2t, 2t + 1][g], and C as it does A.
    float a[16][8];
    float b[8][8];
    const auto unpack = [](uint32_t bits, float* to) {
      Half halves[2];
      memcpy(static_cast<void*>(halves), &bits, sizeof(bits));
      to[0] = static_cast<float>(halves[0]);
      to[1] = static_cast<float>(halves[1]);
    };
    for (int lane = 0; lane < kLanes; ++lane) {
      unpack(lanes[lane].now.pixels[top].pairs[pair], &a[lane / 4][lane % 4 * 2]);
      unpack(lanes[lane].now.pixels[top + 1].pairs[pair], &a[(lane / 4) + 8][lane % 4 * 2]);
      unpack(lanes[lane].now.filters[filters].pairs[pair], &b[lane / 4][lane % 4 * 2]);
    }
    for (int row = 0; row < 16; ++row) {
      for (int column = 0; column < 8; ++column) {
        float& sum = lanes[(row % 8 * 4) + (column / 2)].sums[top + (row / 8)][(2 * filters) + (column % 2)];
        for (int k = 0; k < 8; ++k) sum += a[row][k] * b[column][k];
      }
    }
#endif
  }

  // Not inlined, or the code of every activation would be repeated for each of a lane's 32 sums.
#ifdef __CUDACC__
  __noinline__
#endif
      ASSAY_BOTH float Finished(Element at, float sum) const {
    return Finish(conv.epilogue, BinaryKind::kAdd, sum + conv.BiasAt(at), conv.ResidualAt(at));
  }

  ASSAY_BOTH void Store(const Element& first, const float (&sums)[kVector]) const {
    if (first.sample < 0 || first.channel >= conv.output_size.channels) return;
    const int64_t offset = conv.output.At(first.sample, first.channel, first.y, first.x);
    float values[kVector] = {};
    ASSAY_UNROLL
    for (int i = 0; i < kVector; ++i) {
      if (first.channel + i >= conv.output_size.channels) continue;
      values[i] = Finished({first.sample, first.channel + i, first.y, first.x}, sums[i]);
      if (!is_output_aligned) conv.output.Store(offset + (i * conv.output.strides[1]), values[i]);
    }
    if (!is_output_aligned) return;
    const Vector packed = Pack(values);
    Move(VectorAt(conv.output, offset), &packed);
  }

  ASSAY_BOTH void operator()(uint32_t tile, Lanes thread) const {
    Lane lanes[kLanesPerThread];
    Operands next[kLanesPerThread];
    for (int i = 0; i < kLanesPerThread; ++i) {
      lanes[i] = Begin(tile, thread.lane + i);
      next[i] = Load(lanes[i], (thread.lane + i) % 4);
    }
    const int vectors = conv.window.y.size * conv.window.x.size * VectorsIn(conv.input_size.channels);
    for (int done = 0; done < vectors; done += 4) {
      // The next operands are on their way while these are multiplied.
      for (int i = 0; i < kLanesPerThread; ++i) {
        lanes[i].now = next[i];
        next[i] = Load(lanes[i], done + 4 + ((thread.lane + i) % 4));
      }
#ifdef __CUDA_ARCH__
      __syncwarp();  // The lanes took different branches while loading.
#endif
      ASSAY_UNROLL
      for (int step = 0; step < 32; ++step) Multiply(lanes, step % 2 * 2, step / 2 % kBlocks, step / 8);
    }
    for (const Lane& lane : lanes) {
      ASSAY_UNROLL
      for (int block = 0; block < kBlocks; ++block) Store(lane.pixels[block], lane.sums[block]);
    }
  }
};

}  // namespace assay::cuda
