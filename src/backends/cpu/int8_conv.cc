// INT8 convolution. The input is first quantised into scratch memory, padding included, so that each output
// reads whole rows of taps at fixed offsets. The result is float.
#include <algorithm>
#include <cstring>

#include "backends/cpu/conv.h"
#include "backends/cpu/pixel_runs.h"
#include "base/element_type.h"
#include "base/error.h"
#include "base/hash.h"
#include "kernels/multiply_int8.h"
#include "kernels/panels.h"

namespace assay {
namespace {

constexpr int64_t kMostBlock = 384;

// Returns the integer weights as [output channel][tap][input channel, padded with zeros to kInt8Run].
Tensor IntegersByTap(const ConvOp& conv) {
  const Shape& shape = conv.weights.shape();
  Tensor padded(DataType::kInt16, {shape[0], RoundUp(shape[1], kInt8Run), shape[2], shape[3]});
  CopyElements(conv.quantized_weights.value().integers.As(DataType::kInt16), Layout::Dense(shape), padded,
               Layout::Dense(padded.shape(), ChannelsLast(4)).Sliced(1, 0, shape[1]));
  return padded.Reshaped({shape[0], padded.size() / shape[0]});
}

// Returns one of `parts` nearly equal addends of a weight.
constexpr int PartOf(int weight, int part, int parts) {
  return parts == 1 ? weight : (weight * (part + 1) / parts) - (weight * part / parts);
}

// Whether, split into that many addends, the weights fit int8 and cannot saturate this processor's kernel.
bool FitsKernel(std::span<const int16_t> weights, int parts) {
  const bool must_be_narrow = NeedsNarrowWeights();
  for (int part = 0; part < parts; ++part) {
    for (size_t run = 0; run < weights.size(); run += kInt8Run) {
      std::array<int, 4> sums{};  // Positive and negative, for each half of the run.
      for (int i = 0; i < kInt8Run; ++i) {
        const int addend = PartOf(weights[run + i], part, parts);
        if (addend > INT8_MAX || addend < INT8_MIN) return false;
        sums[(i & 2) + (addend < 0 ? 1 : 0)] += std::abs(addend);
      }
      if (must_be_narrow && std::ranges::max(sums) > kNarrowSum) return false;
    }
  }
  return true;
}

// One axis of the quantised, padded input. A window of size 1 leaves out the pixels that its stride skips.
struct Extension {
  Extension(const WindowAxis& axis, int64_t outputs)
      : skip(axis.size == 1 ? axis.stride : 1),
        stride(axis.stride / skip),
        length(((outputs - 1) * stride) + axis.Extent()) {}

  int skip;
  int stride;
  int64_t length;
};

class Int8Conv {
 public:
  Int8Conv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine)
      : layer_(layer),
        quant_(layer.op.input_quant.value()),
        down_(layer.op.window.y, layer.output.shape()[2]),
        across_(layer.op.window.x, layer.output.shape()[3]),
        channels_(RoundUp(layer.input.shape()[1], kInt8Run)),
        panels_(static_cast<int>(layer.output.shape()[1]), machine.unit),
        output_(RunsOf(layer.output.layout)),
        residual_(RunsOf(layer.residual.layout)),
        run_length_(std::min(output_.length, residual_.length)) {
    const Window& window = layer.op.window;
    const int taps_in_segment = window.x.dilation == 1 ? window.x.size : 1;
    depth_ = static_cast<int>(taps_in_segment * channels_);
    for (int part = 0; part < layer.op.weight_parts; ++part) {
      for (int tap = 0; tap < window.Taps(); tap += taps_in_segment) {
        const int64_t y = int64_t{tap / window.x.size} * window.y.dilation;
        offsets_.push_back(((y * across_.length) + (int64_t{tap % window.x.size} * window.x.dilation)) *
                           channels_);
      }
    }
    packed_ = PackColumns();
    weights_ = PackPanels();

    const int64_t pixels = ElementCount(layer.output.shape()) / layer.output.shape()[1];
    const bool has_more_weights = layer.output.shape()[1] * window.Taps() > pixels;
    by_panel_ = choice.share == Share::kWeights ||
                (choice.share == Share::kByEstimate && has_more_weights && panels_.count() > 1);
    blocks_in_run_ = DivideUp(run_length_, std::min<int64_t>(choice.block > 0 ? choice.block
                                                             : by_panel_      ? kMostBlock
                                                                              : 96,
                                                             kMostBlock));
    if (!by_panel_) blocks_in_run_ = std::min(RoundUp(blocks_in_run_, machine.threads), run_length_);
    blocks_ = pixels / run_length_ * blocks_in_run_;
  }

  int64_t scratch_size() const { return DivideUp(lines() * across_.length * channels_, sizeof(float)); }

  void Run(const Workspace& workspace) const {
    // A linear layer is one long line.
    const int64_t pieces = lines() == 1 ? DivideUp(across_.length, 32) : 1;
    workspace.team.ForEach(lines() * pieces, [&](int64_t task, int /*worker*/) {
      const int64_t piece = task % pieces;
      Quantize(workspace, task / pieces, piece * across_.length / pieces,
               (piece + 1) * across_.length / pieces);
    });
    workspace.team.ForEach(blocks_ * (by_panel_ ? panels_.count() : 1),
                           [&](int64_t task, int /*worker*/) { Multiply(workspace, task); });
  }

 private:
  int64_t lines() const { return layer_.output.shape()[0] * down_.length; }
  int64_t whole_depth() const { return depth_ * std::ssize(offsets_); }
  uint8_t* Line(const Workspace& workspace, int64_t line) const {
    return reinterpret_cast<uint8_t*>(workspace.scratch) + (line * across_.length * channels_);
  }

  // The panels do not depend on the input's scale or on the bias, so sizes that were calibrated apart share
  // them.
  const float* PackPanels() const {
    const ConvOp& op = layer_.op;
    const Tensor& stored = op.quantized_weights.value().integers;
    const std::string key = Format("int8 {} {} {} {}", HashOf(BytesOf(stored)), NameOf(stored.type()),
                                   ToString(op.weights.shape()), op.weight_parts);
    return layer_.cache().Get(key, panels_.padded_columns() * (whole_depth() / 4), [&](Tensor& packed) {
      const Tensor by_tap = IntegersByTap(op);
      const std::span<const int16_t> integers = by_tap.values<int16_t>();
      const int64_t depth = whole_depth() / op.weight_parts;
      for (int panel = 0; panel < panels_.count(); ++panel) {
        auto* packed_panel =
            reinterpret_cast<int8_t*>(packed.bytes().data()) + panels_.Offset(panel, whole_depth());
        const int64_t width = panels_.Width(panel);
        for (int64_t i = 0; i < panels_.Columns(panel); ++i) {
          const int64_t column = panels_.First(panel) + i;
          for (int part = 0; part < op.weight_parts; ++part) {
            for (int64_t k = 0; k < depth; ++k) {
              packed_panel[(((((part * depth) + k) / 4 * width) + i) * 4) + (k % 4)] =
                  static_cast<int8_t>(PartOf(integers[(column * depth) + k], part, op.weight_parts));
            }
          }
        }
      }
    });
  }

  // Packs the accumulators' initial values, the scales and the bias.
  const float* PackColumns() const {
    const int64_t columns = panels_.padded_columns();
    const std::string packing = Format("int8 {} {}", quant_.scale, quant_.zero);
    return layer_.Packed(packing, 3 * columns, [&](Tensor& packed) {
      const ConvOp& op = layer_.op;
      float* floats = packed.values<float>().data();
      const Tensor integers = op.quantized_weights.value().integers.As(DataType::kInt16);
      const int64_t depth = integers.size() / op.weights.shape()[0];
      for (int64_t column = 0; column < op.weights.shape()[0]; ++column) {
        int32_t start = 0;
        int peak = 1;
        for (const int integer : integers.values<int16_t>().subspan(column * depth, depth)) {
          peak = std::max(peak, std::abs(integer));
          start -= integer * quant_.zero;
        }
        std::memcpy(floats + column, &start, sizeof start);
        // Multiplying and dividing by `peak` rounds the scale as released engines had it.
        const float largest = op.quantized_weights.value().RowScale(column) * static_cast<float>(peak);
        floats[columns + column] = largest / static_cast<float>(peak) * quant_.scale;
        floats[(2 * columns) + column] = op.bias.values<float>()[column];
      }
    });
  }

  // The padding channels are left uninitialised, because their weights are zero.
  void Quantize(const Workspace& workspace, int64_t line, int64_t first, int64_t end) const {
    const Window& window = layer_.op.window;
    const auto input = workspace.Image<const float>(layer_.input, line / down_.length);
    const auto y = static_cast<int>((line % down_.length * down_.skip) - window.y.pad_before);
    const bool is_inside = y >= 0 && y < input.height;
    const int64_t from =
        is_inside ? std::clamp<int64_t>(DivideUp(window.x.pad_before, across_.skip), first, end) : end;
    const int64_t to =
        std::clamp<int64_t>(DivideUp(input.width + window.x.pad_before, across_.skip), from, end);
    uint8_t* integers = Line(workspace, line);
    std::memset(integers + (first * channels_), quant_.zero, (from - first) * channels_);
    std::memset(integers + (to * channels_), quant_.zero, (end - to) * channels_);
    if (from == to) return;
    const float* pixel = input.At(y, static_cast<int>((from * across_.skip) - window.x.pad_before));
    QuantizeRows(quant_, {to - from, input.channels}, {pixel, input.pixel_stride * across_.skip},
                 {integers + (from * channels_), channels_});
  }

  void Multiply(const Workspace& workspace, int64_t task) const {
    const Shape& shape = layer_.output.shape();
    const int64_t first = task % blocks_ * run_length_ / blocks_in_run_;
    const int64_t count = (((task % blocks_) + 1) * run_length_ / blocks_in_run_) - first;
    std::array<const uint8_t*, kMostBlock> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t done = 0; done < count;) {
      const int64_t line = (first + done) / shape[3];
      const uint8_t* start =
          Line(workspace, (line / shape[2] * down_.length) + (line % shape[2] * down_.stride));
      for (int64_t x = (first + done) % shape[3]; x < shape[3] && done < count; ++x)
        rows[done++] = start + (x * across_.stride * channels_);
    }
    const auto output = PixelsFrom<float>(workspace, layer_.output, first, output_.stride);
    const auto residual = PixelsFrom<const float>(workspace, layer_.residual, first, residual_.stride);
    const int64_t columns = panels_.padded_columns();
    const auto first_panel = static_cast<int>(task / blocks_);
    for (int panel = first_panel; panel < (by_panel_ ? first_panel + 1 : panels_.count()); ++panel) {
      const int column = panels_.First(panel);
      const MatrixView<const float> addend = {residual.data + column, residual.row_stride};
      const Int8Matmul matmul = {
          .extent = {count, panels_.Columns(panel)},
          .depth = depth_,
          .segments = static_cast<int>(offsets_.size()),
          .rows = rows.data(),
          .offsets = offsets_.data(),
          .panel = reinterpret_cast<const int8_t*>(weights_) + panels_.Offset(panel, whole_depth()),
          .start = reinterpret_cast<const int32_t*>(packed_) + column,
          .scale = packed_ + columns + column,
          .bias = packed_ + (2 * columns) + column,
          .addend = layer_.added != Residual::kNone ? addend : MatrixView<const float>{},
          .bounds = BoundsOf(layer_.activation),
          .result = {output.data + column, output.row_stride}};
      MultiplyInt8(matmul);
      layer_.Finish(matmul.extent, matmul.result, addend);
    }
  }

  ConvLayer layer_;
  QuantParams quant_;
  Extension down_;
  Extension across_;
  int64_t channels_;
  Panels panels_;
  Runs output_;
  Runs residual_;
  int64_t run_length_;
  int depth_ = 0;
  std::vector<ptrdiff_t> offsets_;
  const float* packed_ = nullptr;
  const float* weights_ = nullptr;
  bool by_panel_ = false;
  int64_t blocks_in_run_ = 1;
  int64_t blocks_ = 1;
};

}  // namespace

void EnableInt8(ConvOp& conv) {
  constexpr int64_t kMostDepth = 30000;  // So that no sum passes 31 bits.
  const Shape& shape = conv.weights.shape();
  if (!conv.input_quant || !conv.quantized_weights || !conv.quantized_weights->IsScaledByRow() ||
      conv.transposed || conv.groups > 1 || shape[1] < kInt8Run ||
      conv.weights.size() / shape[0] > kMostDepth || conv.window.x.pad_before < 0) {
    return;
  }
  const Tensor weights = IntegersByTap(conv);
  conv.weight_parts = 1;
  while (!FitsKernel(weights.values<int16_t>(), conv.weight_parts)) ++conv.weight_parts;
}

bool SkipRounding(Plan& plan, size_t index, const std::vector<ConvChoice>& choices) {
  Step& rounding = plan.steps[index];
  const auto* unary = std::get_if<UnaryOp>(&rounding.operation);
  if (unary == nullptr || unary->activation.kind != Activation::kQuantize ||
      plan.buffers[rounding.output.buffer].kind != Buffer::kArena)
    return false;
  const View& source = rounding.inputs[0];
  const View result = rounding.output;
  const bool is_alike = source.layout.strides == result.layout.strides &&
                        ElementCount(result.shape()) == plan.buffers[result.buffer].size;
  std::vector<View*> readers;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    Step& step = plan.steps[i];
    if (i != index && step.output.buffer == result.buffer) return false;
    for (View& input : step.inputs) {
      if (input.buffer != result.buffer) continue;
      if (choices[i].algorithm != ConvAlgorithm::kInt8 || &input != step.inputs.data() ||
          (!is_alike && (input != result || !source.layout.IsContiguousAlong(1)))) {
        return false;
      }
      readers.push_back(&input);
    }
  }
  for (View* reader : readers)
    *reader = is_alike ? source.With({reader->shape(), reader->layout.strides,
                                      reader->layout.offset + source.layout.offset})
                       : source;
  rounding.output = source;
  return true;
}

Routine MakeInt8Conv(const ConvLayer& layer, const ConvChoice& choice, const Machine& machine) {
  const Int8Conv conv(layer, choice, machine);
  return {.description = "int8",
          .scratch_size = conv.scratch_size(),
          .run = [conv](const Workspace& workspace) { conv.Run(workspace); },
          .type = DataType::kInt8};
}

}  // namespace assay
