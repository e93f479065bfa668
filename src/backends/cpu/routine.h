// A step made ready to run: its algorithm chosen, its weights packed, and its work cut into tasks.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "backends/cpu/weight_cache.h"
#include "base/thread_pool.h"
#include "kernels/target.h"
#include "kernels/views.h"
#include "plan/plan.h"

namespace assay {

// The View::quant of a layer's input, if the scale comes from the input's own range in each run.
inline constexpr QuantParams kMeasuredQuant = {.scale = 0};

// The threads and memory that a routine may use during one run.
struct Workspace {
  Team& team;
  std::span<std::byte* const> buffers;
  float* scratch = nullptr;  // Aligned to a cache line, and uninitialised.
  QuantParams measured;      // What kMeasuredQuant stands for.

  template <typename T = float>
  T* Data(const View& view) const {
    return reinterpret_cast<T*>(buffers[view.buffer] + (view.layout.offset * view.element_bytes()));
  }
  QuantParams QuantOf(const View& view) const {
    return view.quant == kMeasuredQuant ? measured : view.quant.value();
  }

  // Returns one sample of an NHWC operand.
  template <typename T>
  ImageView<T> Image(const View& view, int64_t sample) const {
    const auto& [shape, strides, offset] = view.layout;
    return {.data = Data<T>(view) + (sample * strides[0]),
            .height = static_cast<int>(shape[2]),
            .width = static_cast<int>(shape[3]),
            .channels = static_cast<int>(shape[1]),
            .row_stride = strides[2],
            .pixel_stride = strides[3]};
  }
};

struct Routine {
  std::string description;   // Such as "Conv 3x3 winograd4 +relu".
  int64_t scratch_size = 0;  // Floats, for all workers together.
  std::function<void(const Workspace&)> run;
  std::string_view type = "float32";  // What the routine computes in.
};

struct Machine {
  VectorUnit unit = CurrentVectorUnit();
  int threads = 1;
};

// Floats in a cache line.
inline constexpr int kLine = 16;

// The step and the cache must outlive the routine.
Routine MakeRoutine(const Step& step, const Machine& machine, WeightCache& weights);
// Returns nullopt unless the step has a kernel of its own for its 8-bit operands.
std::optional<Routine> MakeByteRoutine(const Step& step, const Machine& machine);
// For a UnaryOp, a BinaryOp or a TernaryOp.
bool IsElementwise(const Step& step);
Routine MakeElementwise(const Step& step, const Machine& machine);
Routine MakeMatMul(const Step& step, const Machine& machine);
Routine MakeAttention(const Step& step, const Machine& machine);
// A gather's routine throws if an index is outside its axis.
Routine MakeGather(const Step& step, const Machine& machine);
Routine MakeTopK(const Step& step, const Machine& machine);
Routine MakeCumSum(const Step& step, const Machine& machine);

}  // namespace assay
