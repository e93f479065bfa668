#include <numeric>

#include "backends/cuda/step_writer.h"

namespace assay::cuda {
namespace {

// Returns nullopt unless the leading axes merge into one, and the rows or the columns are contiguous.
std::optional<LibraryMatrix> AsLibraryMatrix(const Place& place) {
  const Shape& shape = place.layout.shape;
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  const std::optional<Layout> layout =
      place.layout.Reshaped({ElementCount(shape) / (rows * columns), rows, columns});
  if (!layout || (!layout->IsContiguousAlong(1) && !layout->IsContiguousAlong(2))) return std::nullopt;

  LibraryMatrix matrix = {.batch_stride = layout->shape[0] == 1 ? 0 : layout->strides[0],
                          .is_transposed = !layout->IsContiguousAlong(2)};
  const int outer = matrix.is_transposed ? 2 : 1;
  const int64_t inner_length = layout->shape[3 - outer];
  matrix.leading = layout->shape[outer] == 1 ? inner_length : layout->strides[outer];
  if (matrix.leading < inner_length || matrix.batch_stride < 0) return std::nullopt;
  // Buffers start on 64 bytes.
  matrix.alignment = std::gcd(std::gcd(int64_t{64}, place.FirstByte()),
                              std::gcd(matrix.leading, matrix.batch_stride) * place.ElementBytes());
  return matrix;
}

std::optional<LibraryCall> AskLibrary(const StepWriter& writer, const Place& left, const Place& right,
                                      const Place& output) {
  const std::optional<LibraryMatrix> a = AsLibraryMatrix(left);
  const std::optional<LibraryMatrix> b = AsLibraryMatrix(right);
  const std::optional<LibraryMatrix> c = AsLibraryMatrix(output);
  if (!a || !b || !c || c->is_transposed || left.half != right.half || (output.half && !left.half))
    return std::nullopt;
  const Shape& shape = output.layout.shape;
  const int64_t rows = shape[shape.size() - 2];
  return writer.context().libraries.PlanMatmul(
      {ElementCount(shape) / (rows * shape.back()), rows, shape.back(), left.layout.shape.back(), *a, *b, *c,
       left.half, output.half},
      writer.context().most_workspace);
}

// An operand in the result's shape, repeating along the axis that it lacks.
Place Repeating(const Place& place, const Shape& shape, size_t axis) {
  Layout layout = {shape, place.layout.strides, place.layout.offset};
  layout.strides[axis] = 0;
  return place.With(layout);
}

// Returns the operand in FP16 or FP32, as `half` says, converting it into scratch memory if need be.
Place As(StepWriter& writer, const Place& place, bool half) {
  if (place.half == half) return place;
  Place copy = writer.Scratch(Layout::Dense(place.layout.shape), half);
  writer.Map(copy, place);
  return copy;
}

}  // namespace

std::string WriteMatmul(StepWriter& writer, const Place& given_left, const Place& given_right,
                        const Place& output) {
  // The library needs both sides in one type. A result in FP16 means that FP16 is precise enough.
  const bool half = output.half || (given_left.half && given_right.half);
  const Place left = As(writer, given_left, half);
  const Place right = As(writer, given_right, half);
  if (const std::optional<LibraryCall> call = AskLibrary(writer, left, right, output)) {
    writer.Call(*call, {left, right, output});
    return "cublas";
  }
  const Shape& shape = output.layout.shape;
  const size_t last = shape.size() - 1;
  std::vector<Place> places = {output, Repeating(left, shape, last), Repeating(right, shape, last - 1)};
  const Axes axes = CoalescePlaces(places);
  writer.Launch(shape, [=](char* block) {
    return MatmulKernel{axes,
                        places[0].In(block),
                        places[1].In(block),
                        places[2].In(block),
                        static_cast<int>(left.layout.shape[last]),
                        left.layout.strides[last],
                        right.layout.strides[last - 1]};
  });
  return "direct";
}

}  // namespace assay::cuda
