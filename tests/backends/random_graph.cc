#include "backends/random_graph.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/graph_builder.h"

namespace assay {
namespace {

// Each move adds nodes that read `x_`, and returns their result, or `x_` if they do not fit its shape.
class Grower {
 public:
  explicit Grower(Random& random) : random_(random) {}

  Graph Grow() {
    static constexpr std::array kMoves = {
        &Grower::Conv,   &Grower::Conv,   &Grower::Conv,      &Grower::Pool,    &Grower::Resize,
        &Grower::Unary,  &Grower::Binary, &Grower::Binary,    &Grower::Concat,  &Grower::Concat,
        &Grower::Split,  &Grower::Slice,  &Grower::Transpose, &Grower::Reshape, &Grower::Pad,
        &Grower::Reduce, &Grower::Norm,   &Grower::MatMul,    &Grower::Repeat,  &Grower::Gather,
        &Grower::Shuffle};
    values_ = {
        builder_.Input({Pick({1, 1, 2}), Pick({1, 3, 4, 17}), Pick({1, 2, 5, 6}), Pick({1, 3, 4, 8})})};
    for (int moves = random_.Between(2, 14); moves > 0; --moves) {
      x_ = random_.OneIn(4) ? AnyValue() : values_.back();
      shape_ = builder_.ShapeOf(x_);
      axis_ = rank() > 1 && random_.OneIn(3) ? 1 : random_.Between(0, rank() - 1);
      const ValueId result = (this->*kMoves[random_.Between(0, kMoves.size() - 1)])();
      if (result != x_ && ElementCount(builder_.ShapeOf(result)) < 5000) values_.push_back(result);
    }
    std::vector<ValueId> outputs = {values_.back()};
    while (random_.OneIn(2)) {
      const ValueId value = AnyValue();
      outputs.push_back(std::ranges::count(outputs, value) > 0 ? builder_.Add("Identity", {value}) : value);
    }
    Graph graph = builder_.Finish(outputs);
    RemoveDeadNodes(graph);
    return graph;
  }

 private:
  int rank() const { return static_cast<int>(shape_.size()); }
  bool IsPicture() const { return rank() == 3 || rank() == 4; }
  int64_t Pick(std::initializer_list<int> choices) { return random_.Pick(choices); }
  int64_t Between(int64_t low, int64_t high) { return random_.Between(low, high); }
  ValueId AnyValue() { return values_[random_.Between(0, std::ssize(values_) - 1)]; }

  // An earlier value that matches x's shape on every axis but `free_axis`. It may be x.
  ValueId Partner(int64_t free_axis) {
    for (int tries = 0; tries < 6; ++tries) {
      const ValueId value = AnyValue();
      Shape shape = builder_.ShapeOf(value);
      if (free_axis >= 0 && shape.size() == shape_.size()) shape[free_axis] = shape_[free_axis];
      if (shape == shape_ && value != x_) return value;
    }
    return x_;
  }

  ValueId Conv() {
    if (!IsPicture()) return x_;
    const bool transposed = random_.OneIn(5);
    const int64_t groups = random_.OneIn(4) ? shape_[1] : 1;
    const int64_t channels = random_.OneIn(2) ? shape_[1] : groups * Pick({1, 2, 5});
    const int64_t size = Pick({1, 2, 3, 3});
    Shape filters = transposed ? Shape{shape_[1], channels / groups} : Shape{channels, shape_[1] / groups};
    filters.resize(rank(), size);
    if (ElementCount(filters) > 20000) return x_;
    Attributes attributes = {{"group", groups},
                             {"strides", Ints(rank() - 2, std::min(size, Pick({1, 1, 2})))}};
    if (random_.OneIn(3)) {
      attributes["auto_pad"] = random_.Pick({"SAME_UPPER", "SAME_LOWER"});
    } else {
      Ints pads(rank() - 2, size / 2);
      pads.resize(2 * pads.size(), (size - 1) / 2);
      attributes["pads"] = pads;
    }
    const float scale = 2 / std::sqrt(static_cast<float>(ElementCount(filters)) / channels);
    std::vector<ValueId> inputs = {x_, builder_.Weights(filters, scale)};
    if (random_.OneIn(2)) inputs.push_back(builder_.Weights({channels}));
    return builder_.Add(transposed ? "ConvTranspose" : "Conv", inputs, attributes);
  }

  ValueId Pool() {
    if (!IsPicture()) return x_;
    if (random_.OneIn(4)) return builder_.Add(random_.Pick({"GlobalAveragePool", "GlobalMaxPool"}), {x_});
    Ints sizes;
    for (int axis = 2; axis < rank(); ++axis) sizes.push_back(Between(1, std::min<int64_t>(3, shape_[axis])));
    Ints pads;
    for (size_t i = 0; i < 2 * sizes.size(); ++i) pads.push_back(Between(0, sizes[i % sizes.size()] / 2));
    Attributes attributes = {{"kernel_shape", sizes},
                             {"pads", pads},
                             {"strides", Ints(sizes.size(), Between(1, 2))},
                             {"ceil_mode", Between(0, 1)}};
    if (random_.OneIn(2)) return builder_.Add("MaxPool", {x_}, attributes);
    // With uneven padding, ONNX Runtime counts other places than the operator's definition does.
    attributes["count_include_pad"] = std::ranges::min(pads) == std::ranges::max(pads) ? Between(0, 1) : 0;
    return builder_.Add("AveragePool", {x_}, attributes);
  }

  ValueId Resize() {
    if (rank() != 4) return x_;
    Shape sizes = shape_;
    const int64_t first = Pick({1, 2, 2});
    for (const int64_t axis : {first, first + 1}) sizes[axis] = Between(1, 9);
    const Attributes attributes = {
        {"mode", random_.Pick({"nearest", "linear"})},
        {"nearest_mode", random_.Pick({"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"})},
        {"coordinate_transformation_mode",
         random_.Pick({"half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"})}};
    return builder_.Add("Resize", {x_, kNoValue, kNoValue, builder_.List(sizes)}, attributes);
  }

  ValueId Unary() {
    if (random_.OneIn(5))
      return builder_.Add("Mul", {x_, builder_.Add(random_.Pick({"Sigmoid", "HardSigmoid"}), {x_})});
    if (random_.OneIn(5)) return builder_.Add("Clip", {x_, builder_.Scalar(-0.3F), builder_.Scalar(0.6F)});
    return builder_.Add(random_.Pick({"Relu", "Relu", "Tanh", "LeakyRelu", "Neg", "Identity"}), {x_});
  }

  ValueId Binary() {
    Shape shape(shape_.begin() + Between(0, 1) * Between(0, rank()), shape_.end());
    for (int64_t& length : shape) length = random_.OneIn(2) ? 1 : length;
    if (random_.OneIn(8)) return builder_.Add("Div", {x_, builder_.Weights(shape, 1, 2)});
    std::vector<ValueId> operands = {x_, Partner(-1)};
    if (random_.OneIn(2)) operands[1] = random_.OneIn(3) ? builder_.Input(shape) : builder_.Weights(shape);
    if (random_.OneIn(2)) std::swap(operands[0], operands[1]);
    return builder_.Add(random_.Pick({"Add", "Add", "Add", "Sub", "Mul", "Max"}), operands);
  }

  ValueId Concat() {
    std::vector<ValueId> parts = {x_};
    for (int64_t more = Between(0, 3); more > 0; --more) {
      const ValueId part = random_.OneIn(6) ? builder_.Weights(shape_) : Partner(axis_);
      parts.insert(parts.begin() + Between(0, std::ssize(parts)), part);
    }
    return builder_.Add("Concat", parts, {{"axis", axis_}});
  }

  ValueId Split() {
    if (shape_[axis_] == 1) return x_;
    const int64_t first = Between(1, shape_[axis_] - 1);
    std::vector<ValueId> parts = builder_.AddWithOutputs(
        2, "Split", {x_, builder_.List({first, shape_[axis_] - first})}, {{"axis", axis_}});
    values_.push_back(parts[0]);
    if (random_.OneIn(2)) return parts[1];
    parts.insert(parts.begin() + Between(0, 2), builder_.Add("Tanh", {parts[1]}));
    return builder_.Add("Concat", parts, {{"axis", axis_}});
  }

  ValueId Slice() {
    const int64_t step = Pick({1, 1, 2, -1, -2});
    const int64_t start = Between(-shape_[axis_], shape_[axis_] - 1);
    return builder_.Add("Slice", {x_, builder_.List({start}), builder_.List({step * 100000}),
                                  builder_.List({axis_}), builder_.List({step})});
  }

  ValueId Transpose() {
    const std::vector<int> order = random_.Permutation(rank());
    return builder_.Add("Transpose", {x_}, {{"perm", Ints(order.begin(), order.end())}});
  }

  ValueId Reshape() {
    Shape shape(Pick({1, 2, 3, 4, 4, 4, 5}), 1);
    int64_t rest = ElementCount(shape_);
    for (int64_t factor = 2; rest > 1; ++factor) {
      for (; rest % factor == 0; rest /= factor) shape[Between(0, std::ssize(shape) - 1)] *= factor;
    }
    return builder_.Add("Reshape", {x_, builder_.List(shape)});
  }

  ValueId Pad() {
    const std::string mode = random_.Pick({"constant", "constant", "edge", "reflect"});
    Ints pads(2 * rank());
    for (size_t i = 0; i < pads.size(); ++i) {
      const int64_t most = mode == "reflect" ? std::min<int64_t>(2, shape_[i % rank()] - 1) : 2;
      if (static_cast<int>(i % rank()) >= rank() - 2 || random_.OneIn(8)) pads[i] = Between(0, most);
    }
    return builder_.Add("Pad", {x_, builder_.List(pads), builder_.Scalar(random_.Pick({0.0F, 0.0F, 0.5F}))},
                        {{"mode", mode}});
  }

  ValueId Reduce() {
    const std::vector<int> order = random_.Permutation(rank());
    const Ints axes(order.begin(), order.begin() + Between(1, std::min(rank(), 2)));
    const int64_t keep = std::ssize(axes) == rank() ? 1 : Between(0, 1);
    return builder_.Add(random_.Pick({"ReduceMean", "ReduceMax", "ReduceMin"}), {x_, builder_.List(axes)},
                        {{"keepdims", keep}});
  }

  // The large epsilon keeps a line of equal values from magnifying their rounding.
  ValueId Norm() {
    if (rank() < 3 || random_.OneIn(3)) return builder_.Add("Softmax", {x_}, {{"axis", axis_}});
    const auto by_channel = [&] { return builder_.Weights({shape_[1]}, 0.5F, 1); };
    if (random_.OneIn(2)) {
      return builder_.Add("BatchNormalization", {x_, by_channel(), by_channel(), by_channel(), by_channel()});
    }
    if (random_.OneIn(2)) {
      return builder_.Add("InstanceNormalization", {x_, by_channel(), by_channel()}, {{"epsilon", 0.1F}});
    }
    const Shape normalized(shape_.begin() + axis_, shape_.end());
    return builder_.Add("LayerNormalization",
                        {x_, builder_.Weights(normalized), builder_.Weights(normalized)},
                        {{"axis", axis_}, {"epsilon", 0.1F}});
  }

  ValueId MatMul() {
    const float scale = 1 / std::sqrt(static_cast<float>(shape_.back()));
    if (rank() == 1 || random_.OneIn(2)) {
      const int64_t columns = shape_.back() < 50 && random_.OneIn(2) ? shape_.back() : Between(1, 9);
      return builder_.Add("MatMul", {x_, builder_.Weights({shape_.back(), columns}, scale)});
    }
    if (std::max(shape_.back(), shape_[rank() - 2]) > 50) return x_;
    Ints order;
    for (int axis = 0; axis < rank(); ++axis) order.push_back(axis);
    std::swap(order[rank() - 1], order[rank() - 2]);
    std::vector<ValueId> operands = {x_, builder_.Add("Transpose", {Partner(-1)}, {{"perm", order}})};
    if (random_.OneIn(2)) std::swap(operands[0], operands[1]);
    return builder_.Add("Mul", {builder_.Add("MatMul", operands), builder_.Scalar(scale / 2)});
  }

  ValueId Repeat() {
    Shape counts(rank(), 1);
    counts[axis_] = Between(2, 3);
    return builder_.Add(shape_[axis_] == 1 ? "Expand" : "Tile", {x_, builder_.List(counts)});
  }

  ValueId Gather() {
    Tensor indices(DataType::kInt64, rank() > 1 && random_.OneIn(2) ? Shape{} : Shape{Between(1, 3)});
    for (int64_t& index : indices.values<int64_t>()) index = Between(-shape_[axis_], shape_[axis_] - 1);
    return builder_.Add("Gather", {x_, builder_.Constant(indices)}, {{"axis", axis_}});
  }

  ValueId Shuffle() {
    if (rank() != 4) return x_;
    const Attributes::value_type block = {"blocksize", int64_t{2}};
    if (shape_[1] % 4 == 0)
      return builder_.Add("DepthToSpace", {x_}, {block, {"mode", random_.Pick({"DCR", "CRD"})}});
    return shape_[2] % 2 == 0 && shape_[3] % 2 == 0 ? builder_.Add("SpaceToDepth", {x_}, {block}) : x_;
  }

  Random& random_;
  // Before this opset, ONNX Runtime infers one shape for a pool that rounds up, and computes another.
  GraphBuilder builder_{22};
  std::vector<ValueId> values_;
  ValueId x_ = kNoValue;
  Shape shape_;
  int64_t axis_ = 0;
};

}  // namespace

Graph RandomGraph(Random& random) { return Grower(random).Grow(); }

}  // namespace assay
