#include "kernels/amx.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <atomic>
#include <cstdlib>

#include "kernels/amx_model.h"
#include "kernels/target.h"

namespace assay {
namespace {

std::atomic<bool> is_model_in_use = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

#if defined(__x86_64__)

// The compilers' intrinsics take a tile's number only as a literal, and do not say which memory they read.
struct AmxHardware {
  static bool IsUsable() {
    constexpr unsigned kBf16TilesAndInt8 = (1U << 22) | (1U << 24) | (1U << 25);
    constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
    constexpr int kTileData = 18;
    std::array<unsigned, 4> registers{};
    auto& [a, b, c, features] = registers;
    return __get_cpuid_count(7, 0, &a, &b, &c, &features) != 0 &&
           (features & kBf16TilesAndInt8) == kBf16TilesAndInt8 &&
           syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  }

  static void Configure() {
    struct alignas(64) Configuration {
      std::array<uint8_t, 16> palette = {1};
      std::array<uint16_t, 16> row_bytes = {64, 64, 64, 64, 64, 64, 64, 64};
      std::array<uint8_t, 16> rows = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration kConfiguration;
    asm volatile("ldtilecfg %0" : : "m"(kConfiguration));
  }

  static void Release() { asm volatile("tilerelease"); }

  template <int kTile>
  static void Load(const void* from, ptrdiff_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
  }

  template <int kTile>
  static void Store(void* to, ptrdiff_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
  }

  template <bool kIsBf16, int kSums, int kLeft, int kRight>
  static void Multiply() {
    if constexpr (kIsBf16) {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
    } else {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
    }
  }
};

#else

struct AmxHardware : AmxModel {
  static bool IsUsable() { return false; }
  static void Configure() {}
  static void Release() {}
};

#endif

// Tiles 0 to 3 hold the sums, two by two; 4 and 5 the rows; 6 and 7 the weights.
template <bool kIsBf16, bool kIsTall, bool kIsWide, typename Tiles>
void MultiplyBlock(Tiles& tiles, const RunMatmul& matmul, size_t row, const RawSum* start) {
  const ptrdiff_t left_stride = matmul.rows[1] - matmul.rows[0];
  const ptrdiff_t stride = matmul.width * ptrdiff_t{sizeof(RawSum)};  // Of the sums, and of the panel.
  tiles.template Load<0>(start, 0);
  if (kIsWide) tiles.template Load<1>(start + kAmxColumns, 0);
  if (kIsTall) tiles.template Load<2>(start, 0);
  if (kIsTall && kIsWide) tiles.template Load<3>(start + kAmxColumns, 0);
  const std::byte* weights = matmul.panel;
  for (const int32_t offset : matmul.offsets) {
    tiles.template Load<4>(matmul.rows[row] + offset, left_stride);
    tiles.template Load<6>(weights, stride);
    tiles.template Multiply<kIsBf16, 0, 4, 6>();
    if (kIsWide) tiles.template Load<7>(weights + kAmxRunBytes, stride);
    if (kIsWide) tiles.template Multiply<kIsBf16, 1, 4, 7>();
    if (kIsTall) tiles.template Load<5>(matmul.rows[row + kAmxRows] + offset, left_stride);
    if (kIsTall) tiles.template Multiply<kIsBf16, 2, 5, 6>();
    if (kIsTall && kIsWide) tiles.template Multiply<kIsBf16, 3, 5, 7>();
    weights += kAmxRows * stride;
  }
  RawSum* upper = matmul.sums + (row * matmul.width);
  RawSum* lower = upper + (ptrdiff_t{kAmxRows} * matmul.width);
  tiles.template Store<0>(upper, stride);
  if (kIsWide) tiles.template Store<1>(upper + kAmxColumns, stride);
  if (kIsTall) tiles.template Store<2>(lower, stride);
  if (kIsTall && kIsWide) tiles.template Store<3>(lower + kAmxColumns, stride);
}

template <bool kIsBf16, typename Tiles>
void MultiplyOnTiles(const RunMatmul& matmul) {
  static constexpr std::array kBlocks = {
      MultiplyBlock<kIsBf16, false, false, Tiles>, MultiplyBlock<kIsBf16, false, true, Tiles>,
      MultiplyBlock<kIsBf16, true, false, Tiles>, MultiplyBlock<kIsBf16, true, true, Tiles>};
  alignas(64) std::array<RawSum, size_t{2} * kAmxColumns> start{};
  for (int column = 0; !kIsBf16 && column < matmul.width; ++column)
    start[column] = -matmul.zero * matmul.weight_sums[column];
  Tiles tiles;
  for (size_t row = 0; row < matmul.rows.size(); row += size_t{2} * kAmxRows) {
    const size_t block = (row + kAmxRows < matmul.rows.size() ? 2 : 0) + (matmul.width > kAmxColumns ? 1 : 0);
    kBlocks[block](tiles, matmul, row, start.data());
  }
}

}  // namespace

bool HasAmx() {
  static const bool kHasThem = [] {
    const char* refusal = std::getenv("ASSAY_NO_AMX");
    return (refusal == nullptr || *refusal != '1') && CurrentVectorUnit().lanes == kAmxColumns &&
           AmxHardware::IsUsable();
  }();
  return kHasThem || is_model_in_use;
}

void UseAmxModel(bool uses_model) { is_model_in_use = uses_model; }

AmxTiles::AmxTiles() : is_model_(is_model_in_use) {
  if (!is_model_) AmxHardware::Configure();
}

AmxTiles::~AmxTiles() {
  if (!is_model_) AmxHardware::Release();
}

void AmxTiles::MultiplyInt8(const RunMatmul& matmul) const {
  is_model_ ? MultiplyOnTiles<false, AmxModel>(matmul) : MultiplyOnTiles<false, AmxHardware>(matmul);
}

void AmxTiles::MultiplyBf16(const RunMatmul& matmul) const {
  is_model_ ? MultiplyOnTiles<true, AmxModel>(matmul) : MultiplyOnTiles<true, AmxHardware>(matmul);
}

}  // namespace assay
