// Depthwise convolution in INT8. A task takes a band of rows, for one panel of channels.
#include <algorithm>

#include "backends/cpu/conv.h"
#include "backends/cpu/pixel_runs.h"
#include "backends/cpu/run_weights.h"
#include "base/format.h"
#include "kernels/depthwise_int8.h"

namespace assay {
namespace {

struct DepthwiseWeights {
  std::vector<DepthwiseTap> taps;
  std::vector<int> tap_counts;
  Tensor words;
  std::vector<int32_t> sums;
};

// A tap, and its word of weights for each channel.
using WeightedTap = std::pair<DepthwiseTap, std::vector<uint32_t>>;

// Returns the taps of a window whose first row is row `place` of a word. A tap whose weights do not fit the
// word comes again, with the rest.
std::vector<WeightedTap> TapsFrom(int place, const Window& window, Tensor integers) {
  const int rows_in_word = DepthwiseRowsInWord();
  const int bits = 32 / rows_in_word;
  const int most = (1 << (bits - 1)) - 1;
  const int64_t channels = integers.shape()[0];
  const std::span<int16_t> left = integers.values<int16_t>();
  std::vector<WeightedTap> taps;
  for (int word_row = 0; word_row * rows_in_word < place + window.y.Extent(); ++word_row) {
    for (int x = 0; x < window.x.size;) {
      std::vector<uint32_t> words(channels);
      for (int y = 0; y < window.y.size; ++y) {
        const int row = place + (y * window.y.dilation);
        for (int64_t channel = 0; row / rows_in_word == word_row && channel < channels; ++channel) {
          int16_t& weight = left[(channel * window.Taps()) + (int64_t{y} * window.x.size) + x];
          const int addend = std::clamp<int>(weight, -most - 1, most);
          weight = static_cast<int16_t>(weight - addend);
          words[channel] |= (static_cast<uint32_t>(addend) & ((1U << bits) - 1))
                            << (row % rows_in_word * bits);
        }
      }
      if (std::ranges::count(words, 0) == channels) {
        ++x;
      } else {
        taps.emplace_back(DepthwiseTap{word_row, x * window.x.dilation}, std::move(words));
      }
    }
  }
  return taps;
}

DepthwiseWeights PackDepthwiseWeights(const ConvOp& conv, int64_t lanes) {
  const Tensor integers = conv.quantized_weights.value().integers.As(DataType::kInt16);
  const int64_t channels = conv.groups;
  std::vector<std::vector<WeightedTap>> by_place;
  DepthwiseWeights packed = {.sums = std::vector<int32_t>(RoundUp(channels, lanes))};
  for (int place = 0; place < DepthwiseRowsInWord(); ++place) {
    by_place.push_back(TapsFrom(place, conv.window, integers.Clone()));
    packed.tap_counts.push_back(static_cast<int>(by_place.back().size()));
  }
  const size_t most_taps = std::ranges::max(packed.tap_counts);
  packed.taps.resize(by_place.size() * most_taps);
  packed.words = Tensor(DataType::kInt32, {std::ssize(packed.sums) * std::ssize(packed.taps)});
  const std::span<int32_t> words = packed.words.values<int32_t>();
  for (size_t place = 0; place < by_place.size(); ++place) {
    for (size_t index = place * most_taps; const auto& [tap, by_channel] : by_place[place]) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        words[(((channel / lanes * packed.taps.size()) + index) * lanes) + (channel % lanes)] =
            static_cast<int32_t>(by_channel[channel]);
      }
      packed.taps[index++] = tap;
    }
  }
  for (int64_t i = 0; const int16_t weight : integers.values<int16_t>())
    packed.sums[i++ / conv.window.Taps()] += weight;
  return packed;
}

class Int8DepthwiseConv {
 public:
  Int8DepthwiseConv(const Step& step, const ConvChoice& choice, const Machine& machine, WeightCache& cache)
      : step_(step),
        op_(std::get<ConvOp>(step.operation)),
        residual_(op_.epilogue.residual == Residual::kNone ? step.output : step.inputs[1]),
        panels_(op_.groups, {.lanes = machine.unit.lanes, .panel = 4 * machine.unit.lanes}),
        weights_(cache.GetObject(
            Format("depthwise {} {} {}", KeyOfIntegers(op_), op_.window.y.dilation, op_.window.x.dilation),
            [&] { return PackDepthwiseWeights(op_, machine.unit.lanes); })),
        terms_(op_, true, panels_.padded_columns()),
        height_(static_cast<int>(step.output.shape()[2])),
        width_(static_cast<int>(step.output.shape()[3])) {
    constexpr int kBandSums = 6 << 10;  // They stay in the first-level cache.
    const int64_t samples = step.output.shape()[0];
    by_channels_ = choice.share == Share::kWeights ||
                   (choice.share != Share::kPixels && samples * height_ * width_ < op_.groups);
    // Each band interleaves again the rows that it shares with the next.
    int bands = DivideUp(height_, std::max(4, kBandSums / (width_ * panels_.Width(0))));
    if (!by_channels_ && samples == 1) bands = RoundUp(bands, machine.threads);
    band_rows_ = std::min(RoundUp(DivideUp(height_, bands), 2), height_);
    sums_size_ = RoundUp<int64_t>((int64_t{band_rows_} * width_ + kDepthwiseSlack) * panels_.Width(0), kLine);
    worker_size_ =
        sums_size_ + RoundUp(DepthwiseScratchSize(op_.window, band_rows_, width_, machine.unit.lanes), kLine);
    const Runs output = RunsOf(step.output.layout);
    const Runs residual = RunsOf(residual_.layout);
    output_stride_ = output.stride;
    residual_stride_ = residual.stride;
    is_one_run_ = std::min(output.length, residual.length) >= int64_t{height_} * width_;
  }

  int64_t worker_size() const { return worker_size_; }

  void Run(const Workspace& workspace) const {
    const int64_t bands = DivideUp(height_, band_rows_);
    const int64_t all_bands = step_.output.shape()[0] * bands;
    workspace.team.ForEach(all_bands * panels_.count(), [&](int64_t task, int worker) {
      const int64_t band = by_channels_ ? task % all_bands : task / panels_.count();
      const int64_t panel = by_channels_ ? task / all_bands : task % panels_.count();
      RunBand(workspace, band / bands, static_cast<int>(band % bands) * band_rows_, static_cast<int>(panel),
              reinterpret_cast<int32_t*>(workspace.scratch + (worker * worker_size_)));
    });
  }

 private:
  void RunBand(const Workspace& workspace, int64_t sample, int first_row, int panel, int32_t* scratch) const {
    const int first = panels_.First(panel);
    const int rows = std::min(band_rows_, height_ - first_row);
    const QuantParams quant = workspace.QuantOf(step_.inputs[0]);
    auto input = workspace.Image<const uint8_t>(step_.inputs[0], sample);
    input.data += first;
    input.channels = panels_.Columns(panel);
    ConvolveInt8Depthwise(
        {.input = input,
         .zero = quant.zero,
         .window = op_.window,
         .first_row = first_row,
         .rows = rows,
         .width = width_,
         .taps = weights_.taps,
         .tap_counts = weights_.tap_counts,
         .weights = weights_.words.values<int32_t>().data() + (first * weights_.taps.size()),
         .weight_sums = &weights_.sums[first],
         .scratch = scratch + sums_size_,
         .sums = scratch});
    const int64_t length = is_one_run_ ? rows * width_ : width_;
    for (int64_t done = 0; done < int64_t{rows} * width_; done += length) {
      const int64_t pixel = (((sample * height_) + first_row) * width_) + done;
      Requantize({.extent = {length, input.channels},
                  .sums = {scratch + (done * panels_.Width(panel)), panels_.Width(panel)},
                  .scales = &terms_.scales[first],
                  .bias = &terms_.bias[first],
                  .input_scale = quant.scale,
                  .epilogue = op_.epilogue,
                  .residual = StoredPixelsFrom(workspace, residual_, pixel, residual_stride_).From(0, first),
                  .result = StoredPixelsFrom(workspace, step_.output, pixel, output_stride_).From(0, first)});
    }
  }

  const Step& step_;
  const ConvOp& op_;
  const View& residual_;  // The same as the output if the layer has no residual.
  Panels panels_;
  const DepthwiseWeights& weights_;
  ChannelTerms terms_;
  int height_;
  int width_;
  bool by_channels_ = false;
  int band_rows_ = 1;
  int64_t sums_size_ = 0;  // These two count floats.
  int64_t worker_size_ = 0;
  int64_t output_stride_ = 0;
  int64_t residual_stride_ = 0;
  bool is_one_run_ = false;  // A picture's pixels are evenly spaced, in the result and in the residual.
};

}  // namespace

Routine MakeInt8DepthwiseConv(const Step& step, const ConvChoice& choice, const Machine& machine,
                              WeightCache& weights) {
  const auto conv = std::make_shared<const Int8DepthwiseConv>(step, choice, machine, weights);
  return {.description = "int8 depthwise",
          .scratch_size = conv->worker_size() * machine.threads,
          .run = [conv](const Workspace& workspace) { conv->Run(workspace); },
          .type = "int8"};
}

}  // namespace assay
