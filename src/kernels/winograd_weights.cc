#include <array>
#include <numbers>

#include "kernels/winograd.h"

namespace assay {
namespace {

// A panel's columns are worked on together, so that the compiler can use vectors.
constexpr int kColumns = 16;
using Row = std::array<double, kColumns>;
using Coefficients = std::array<double, 3>;

// A filter's value at the point, over the constant that the input transform leaves out.
constexpr Coefficients At(double point, double divisor) {
  return {1 / divisor, point / divisor, point * point / divisor};
}

constexpr double kRoot = std::numbers::sqrt2;
constexpr std::array<Coefficients, 4> kForTwo = {At(0, 1), At(1, 2), At(-1, 2), {0, 0, 1}};
constexpr std::array<Coefficients, 5> kForStrided = {{{1, 0, 0}, {0, 1, 0}, {1, 0, 1}, {0, 1, 0}, {0, 0, 1}}};
constexpr std::array<Coefficients, 6> kForFour = {At(0, 1),     At(1 / kRoot, -1.5), At(-1 / kRoot, -1.5),
                                                  At(kRoot, 6), At(-kRoot, 6),       {0, 0, 1}};

Row Combine(const Coefficients& by, const Row& a, const Row& b, const Row& c) {
  Row sum;
  for (int i = 0; i < kColumns; ++i) sum[i] = (by[0] * a[i]) + (by[1] * b[i]) + (by[2] * c[i]);
  return sum;
}

void Transform(std::span<const Coefficients> points, const std::array<Row, 9>& taps, int count, float* packed,
               int64_t plane_size) {
  for (const Coefficients& down : points) {
    std::array<Row, 3> row;
    for (int x = 0; x < 3; ++x) row[x] = Combine(down, taps[x], taps[3 + x], taps[6 + x]);
    for (const Coefficients& across : points) {
      const Row values = Combine(across, row[0], row[1], row[2]);
      for (int i = 0; i < count; ++i) packed[i] = static_cast<float>(values[i]);
      packed += plane_size;
    }
  }
}

}  // namespace

void PackWinogradWeights(int tile_size, int stride, std::span<const float> weights, int input_channels,
                         const Panels& panels, float* packed) {
  const auto points = tile_size == 4 ? std::span<const Coefficients>(kForFour)
                      : stride == 2  ? std::span<const Coefficients>(kForStrided)
                                     : kForTwo;
  const int64_t plane_size = int64_t{input_channels} * panels.padded_columns();
  for (int panel = 0; panel < panels.count(); ++panel) {
    for (int64_t channel = 0; channel < input_channels; ++channel) {
      float* row = packed + panels.Offset(panel, input_channels) + (channel * panels.Width(panel));
      for (int first = 0; first < panels.Width(panel); first += kColumns) {
        std::array<Row, 9> taps{};
        for (int i = 0; i < std::min(kColumns, panels.Columns(panel) - first); ++i) {
          const int64_t filter = (int64_t{panels.First(panel) + first + i} * input_channels) + channel;
          for (int tap = 0; tap < 9; ++tap) taps[tap][i] = weights[(filter * 9) + tap];
        }
        Transform(points, taps, std::min(kColumns, panels.Width(panel) - first), row + first, plane_size);
      }
    }
  }
}

}  // namespace assay
