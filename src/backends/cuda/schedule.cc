#include "backends/cuda/schedule.h"

#include <algorithm>
#include <utility>

#include "backends/cuda/step_writer.h"
#include "backends/cuda/waves.h"
#include "base/arithmetic.h"
#include "base/error.h"

namespace assay::cuda {
namespace {

// Each returns the step's description.
struct Writer {
  StepWriter& writer;
  bool half;
  std::vector<Place> inputs;
  Place output;

  std::string operator()(const ConvOp& conv) const {
    return Format("{} {}x{} {}", conv.transposed ? "ConvTranspose" : "Conv", conv.window.y.size,
                  conv.window.x.size, WriteConv(writer, conv, half, inputs, output));
  }

  std::string operator()(const MatMulOp& /*matmul*/) const {
    return "MatMul " + WriteMatmul(writer, inputs[0], inputs[1], output);
  }

  std::string operator()(const PoolOp& pool) const {
    writer.Launch(output.layout.shape, [pool, from = inputs[0], to = output](char* block) {
      return PoolKernel{SizeOf(from), SizeOf(to), pool.kind, pool.window, to.In(block), from.In(block)};
    });
    return "Pool";
  }

  std::string operator()(const ResizeOp& resize) const {
    const auto* rows = Upload<ResizeTap>(resize.rows);
    const auto* columns = Upload<ResizeTap>(resize.columns);
    writer.Launch(output.layout.shape, [rows, columns, from = inputs[0], to = output](char* block) {
      return ResizeKernel{SizeOf(to), rows, columns, to.In(block), from.In(block)};
    });
    return "Resize";
  }

  std::string operator()(const CopyOp& /*copy*/) const {
    writer.Map(output, inputs[0]);
    return "Copy";
  }

  std::string operator()(const UnaryOp& unary) const {
    writer.Map(output, inputs[0], {unary.activation});
    return Format("Activation {}", NameOf(unary.activation));
  }

  std::string operator()(const BinaryOp& binary) const {
    writer.Map(output, inputs[0], {.residual = Residual::kBeforeActivation}, inputs[1], std::nullopt,
               binary.kind);
    return "Arithmetic";
  }

  std::string operator()(const ReduceOp& reduce) const {
    Lines({.kind = LineKernel::kReduce, .reduction = reduce.kind});
    return "Reduce";
  }

  std::string operator()(const SoftmaxOp& /*softmax*/) const {
    Lines({.kind = LineKernel::kSoftmax});
    return "Softmax";
  }

  std::string operator()(const NormalizeOp& normalize) const {
    Lines({.kind = LineKernel::kNormalize,
           .epsilon = normalize.epsilon,
           .scale = Upload(normalize.scale.values<float>()),
           .shift = Upload(normalize.shift.values<float>()),
           .centres = normalize.centres});
    return normalize.centres ? "LayerNorm" : "RMSNorm";
  }

  std::string operator()(const TernaryOp& ternary) const {
    writer.Launch(output.layout.shape, [ternary, four = FourPlaces()](char* block) {
      const auto& [axes, places] = four;
      return TernaryKernel{
          axes,         places[0].In(block), places[1].In(block), places[2].In(block), places[3].In(block),
          ternary.kind, ternary.activation};
    });
    return ternary.kind == TernaryKind::kSelect ? "Where" : "MulAdd";
  }

  std::string operator()(const GatherOp& gather) const {
    writer.Launch(output.layout.shape, [gather, four = FourPlaces()](char* block) {
      const auto& [axes, places] = four;
      GatherKernel kernel = {
          axes, places[0].In(block), places[1].In(block), {places[2].In(block), places[3].In(block)}};
      std::ranges::copy(gather.axes, kernel.indexed);
      return kernel;
    });
    return "Gather";
  }

  std::string operator()(const TopKOp& top) const {
    const auto count = static_cast<int>(output.layout.shape.back());
    ForLines(inputs[0].layout.shape.back(),
             [top, count](const LinePairs& lines) { return TopKKernel{lines, top.ranking, count}; });
    return "TopK";
  }

  std::string operator()(const TableOp& /*table*/) const {
    Expect(false, "no 8-bit tensors in a plan for a GPU");
    return {};
  }

  std::string operator()(const CumSumOp& sum) const {
    ForLines(1, [sum](const LinePairs& lines) { return CumSumKernel{lines, sum.exclusive}; });
    return "CumSum";
  }

  std::string operator()(const GridSampleOp& sample) const {
    writer.Launch(output.layout.shape,
                  [sample, from = inputs[0], grid = inputs[1], to = output](char* block) {
                    return GridSampleKernel{SizeOf(from), SizeOf(to),     sample.sampling,
                                            to.In(block), from.In(block), grid.In(block)};
                  });
    return "GridSample";
  }

  // Attention stays two products, for cuBLASLt, and a softmax.
  std::string operator()(const AttentionOp& /*attention*/) const {
    ThrowUnsupported("there is no fused attention kernel");
  }

  template <typename T>
  const T* Upload(std::span<const T> values) const {
    return reinterpret_cast<const T*>(
        writer.context().constants.Get(writer.context().stream, std::as_bytes(values)));
  }

  // Returns the output, then three inputs, the last repeated if there are fewer, along coalesced axes.
  std::pair<Axes, std::vector<Place>> FourPlaces() const {
    std::vector<Place> places = {output, inputs[0], inputs[1], inputs.back()};
    const Axes axes = CoalescePlaces(places);
    return {axes, places};
  }

  // make(lines) gives the kernel, which runs `each` times for every line along the last axis.
  template <typename Make>
  void ForLines(int64_t each, Make make) const {
    const int last = output.layout.rank() - 1;
    std::vector<Place> starts = {output.With(output.layout.Sliced(last, 0, 1)),
                                 inputs[0].With(inputs[0].layout.Sliced(last, 0, 1))};
    const LinePairs unbound = {.axes = CoalescePlaces(starts),
                               .length = IndexCount({inputs[0].layout.shape[last]}),
                               .output_step = output.layout.strides[last],
                               .input_step = inputs[0].layout.strides[last]};
    writer.Launch({ElementCount(starts[0].layout.shape), each}, [=](char* block) {
      LinePairs lines = unbound;
      lines.output = starts[0].In(block);
      lines.input = starts[1].In(block);
      return make(lines);
    });
  }

  void Lines(const LineKernel& kernel) const {
    ForLines(1, [kernel](const LinePairs& lines) {
      LineKernel bound = kernel;
      bound.lines = lines;
      return bound;
    });
  }
};

// A buffer in the arena is FP16 if every step that writes to it allows that. It then uses half of its room.
std::vector<Place> PlaceBuffers(const Plan& plan, const Schedule& schedule) {
  std::vector<Place> places;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.kind == Buffer::kInput || buffer.kind == Buffer::kOutput) {
      places.push_back((buffer.kind == Buffer::kInput ? schedule.inputs : schedule.outputs)[buffer.position]);
    } else if (buffer.kind == Buffer::kArena) {
      places.push_back({.start = schedule.boundary_bytes + buffer.position, .half = true});
    } else {
      places.emplace_back();
    }
  }
  for (const Step& step : plan.steps) {
    if (!step.half && plan.buffers[step.output.buffer].kind == Buffer::kArena)
      places[step.output.buffer].half = false;
  }
  return places;
}

// Steps of several actions, and library calls, use the one scratch area. So those stay apart, in their order.
std::vector<Action> LaunchesOf(const std::vector<ScheduledStep>& steps, const std::vector<size_t>& waves) {
  std::vector<Action> launches;
  const auto append = [&](const std::vector<Action>& actions) {
    launches.insert(launches.end(), actions.begin(), actions.end());
  };
  std::vector<Action> singles;
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i].actions.size() == 1 ? singles.push_back(steps[i].actions[0]) : append(steps[i].actions);
    if (i + 1 == steps.size() || waves[i + 1] != waves[i]) append(Grouped(std::exchange(singles, {})));
  }
  return launches;
}

}  // namespace

Schedule MakeSchedule(Plan plan, std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs,
                      const ScheduleContext& context) {
  const std::vector<size_t> waves = ArrangeInWaves(plan);
  Schedule schedule;
  StepWriter boundary(context, 0);
  for (const TensorInfo& input : inputs)
    schedule.inputs.push_back(boundary.Scratch(Layout::Dense(input.shape), input.type == DataType::kFloat16));
  for (const TensorInfo& output : outputs)
    schedule.outputs.push_back(
        boundary.Scratch(Layout::Dense(output.shape), output.type == DataType::kFloat16));
  schedule.boundary_bytes = boundary.end();
  const int64_t scratch = schedule.bytes = schedule.boundary_bytes + RoundUp(plan.arena_bytes, 256);

  const std::vector<Place> places = PlaceBuffers(plan, schedule);
  const auto place_of = [&](const View& view) {
    const Buffer& buffer = plan.buffers[view.buffer];
    return (buffer.kind == Buffer::kConstant ? boundary.Constant(buffer.constant) : places[view.buffer])
        .With(view.layout);
  };
  for (const Step& step : plan.steps) {
    StepWriter writer(context, scratch);
    Writer visitor = {writer, step.half, {}, place_of(step.output)};
    for (const View& input : step.inputs) visitor.inputs.push_back(place_of(input));
    const std::string operation = WithContext(step.name, [&] { return std::visit(visitor, step.operation); });
    const std::string type(NameOf(step.half ? DataType::kFloat16 : DataType::kFloat32));
    schedule.steps.push_back(
        {{step.name, operation, step.output.shape(), FlopsOf(step), 0, type}, writer.Take()});
    schedule.bytes = std::max(schedule.bytes, writer.end());
  }
  schedule.launches = LaunchesOf(schedule.steps, waves);
  return schedule;
}

}  // namespace assay::cuda
