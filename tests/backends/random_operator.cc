#include <algorithm>
#include <array>

#include "backends/random_graph.h"
#include "support/graph_builder.h"

namespace assay {
namespace {

class OperatorMaker : GraphBuilder {
 public:
  explicit OperatorMaker(Random& random) : GraphBuilder(23), dice_(random) {}

  Graph Make() {
    static constexpr std::array kKinds = {
        &OperatorMaker::Logic,      &OperatorMaker::Arithmetic, &OperatorMaker::Function,
        &OperatorMaker::Gather,     &OperatorMaker::GatherNd,   &OperatorMaker::Ranks,
        &OperatorMaker::RunningSum, &OperatorMaker::Grid,       &OperatorMaker::Cubic,
        &OperatorMaker::GroupNorm,  &OperatorMaker::AxisNorm,   &OperatorMaker::Einsum};
    shape_ = {dice_.Between(1, 2), dice_.Pick({2, 6, 18}), dice_.Between(1, 5), dice_.Between(2, 19)};
    axis_ = dice_.Between(0, 3);
    return Finish((this->*kKinds[dice_.Between(0, kKinds.size() - 1)])());
  }

 private:
  using Outputs = std::vector<ValueId>;

  int64_t Flag() { return dice_.Between(0, 1); }
  ValueId Integer(int64_t value) { return Constant(Tensor::From<int64_t>({}, {value})); }
  ValueId Cast(ValueId value, DataType type) {
    return Add("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
  }

  // A new input, in any order in memory.
  ValueId Floats(const Shape& shape) {
    const std::vector<int> order = dice_.Permutation(static_cast<int>(shape.size()));
    Shape stored(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) stored[order[axis]] = shape[axis];
    return Add("Transpose", {Input(stored)}, {{"perm", Ints(order.begin(), order.end())}});
  }

  // From -limit to limit - 1.
  ValueId Integers(const Shape& shape, int64_t limit) {
    const ValueId whole =
        Cast(Add("Mul", {Floats(shape), Scalar(1.5F * static_cast<float>(limit))}), DataType::kInt64);
    return Add("Clip", {whole, Integer(-limit), Integer(limit - 1)});
  }

  Shape Broadcastable() {
    Shape shape = shape_;
    for (int64_t& length : shape) length = dice_.OneIn(3) ? 1 : length;
    return shape;
  }

  Outputs Logic() {
    const auto comparison = [&] {
      const ValueId left = Integers(Broadcastable(), 3);
      return Add(dice_.Pick({"Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"}),
                 {left, Integers(shape_, 3)});
    };
    const ValueId first = Add("Not", {comparison()});
    const ValueId mask = Add(dice_.Pick({"And", "Or", "Xor"}), {first, comparison()});
    const ValueId divisor = Cast(Integers(shape_, 2), DataType::kFloat32);
    const ValueId broken = Add("Div", {Cast(Integers(shape_, 2), DataType::kFloat32), divisor});
    const ValueId infinite =
        Add("IsInf", {broken}, {{"detect_negative", Flag()}, {"detect_positive", Flag()}});
    return {mask, infinite, Add("IsNaN", {broken}), Cast(divisor, DataType::kBool),
            Add("Where", {mask, broken, Floats(Broadcastable())})};
  }

  Outputs Arithmetic() {
    const ValueId a = Integers(shape_, 2000);
    const ValueId b = Add(dice_.Pick({"Abs", "Neg"}), {Integers(Broadcastable(), 2000)});
    const ValueId c = Add(dice_.Pick({"Add", "Sub", "Mul", "Min", "Max"}), {a, b});
    const ValueId divisor = Integer(dice_.Pick({-7, 3, 80, 1999}));
    const ValueId pixels = Add("Clip", {Add("Mul", {Floats(shape_), Scalar(400)}), Scalar(0), Scalar(255)});
    return {Add("Div", {c, divisor}), Add("Mod", {c, divisor}, {{"fmod", Flag()}}), Cast(c, DataType::kInt32),
            Add("ReduceSum", {a, List({axis_})}), Cast(pixels, DataType::kUint8)};
  }

  Outputs Function() {
    const ValueId x = Add("Mul", {Floats(shape_), Scalar(dice_.Pick({4.0F, 4096.0F}))});
    const ValueId product = Add("Mul", {Floats(Broadcastable()), x});
    return {Add(dice_.Pick({"Sin", "Cos", "Log", "Floor", "Ceil"}), {x}),
            Add("Relu", {Add("Add", {Floats(shape_), product})})};
  }

  Outputs Gather() {
    const ValueId data = Floats(shape_);
    Shape places = shape_;
    for (int64_t& length : places) length = dice_.Between(1, length);
    places[axis_] = dice_.Between(1, 7);
    const ValueId list = Integers(dice_.Pick<Shape>({{1}, {5}, {2, 3}}), shape_[axis_]);
    return {Add("Gather", {data, list}, {{"axis", axis_}}),
            Add("GatherElements", {data, Integers(places, shape_[axis_])}, {{"axis", axis_}})};
  }

  Outputs GatherNd() {
    const int64_t batch_axes = Flag();
    const int64_t count = dice_.Between(1, 2);
    const ValueId data = Floats(shape_);
    const int64_t limit = std::min(shape_[batch_axes], shape_[batch_axes + count - 1]);
    return {Add("GatherND", {data, Integers({shape_[0], 3, count}, limit)}, {{"batch_dims", batch_axes}})};
  }

  Outputs Ranks() {
    const ValueId scores = Cast(Integers(shape_, 4), DataType::kFloat32);
    Outputs outputs = AddWithOutputs(2, "TopK", {scores, List({dice_.Between(1, shape_[axis_])})},
                                     {{"axis", axis_}, {"largest", Flag()}});
    outputs.push_back(Add(dice_.Pick({"ArgMax", "ArgMin"}), {scores},
                          {{"axis", axis_}, {"keepdims", Flag()}, {"select_last_index", Flag()}}));
    return outputs;
  }

  Outputs RunningSum() {
    const ValueId terms = dice_.OneIn(2) ? Floats(shape_) : Integers(shape_, 50);
    return {Add("CumSum", {terms, Integer(axis_)}, {{"exclusive", Flag()}, {"reverse", Flag()}})};
  }

  Outputs Grid() {
    shape_[2] += 1;  // ONNX Runtime divides by zero when it reflects within one pixel.
    const ValueId picture = Floats(shape_);
    const ValueId grid = Add("Mul", {Floats({shape_[0], 3, 4, 2}), Scalar(dice_.Pick({1.0F, 4.0F}))});
    return {Add("GridSample", {picture, grid},
                {{"mode", dice_.Pick({"linear", "nearest"})},
                 {"padding_mode", dice_.Pick({"zeros", "border", "reflection"})},
                 {"align_corners", Flag()}})};
  }

  Outputs Cubic() {
    const ValueId sizes = List({shape_[0], shape_[1], shape_[2] + dice_.Between(1, 5), dice_.Between(2, 30)});
    return {
        Add("Resize", {Floats(shape_), kNoValue, kNoValue, sizes},
            {{"mode", "cubic"},
             {"cubic_coeff_a", dice_.Pick({-0.75F, -0.5F})},
             {"exclude_outside", Flag()},
             {"coordinate_transformation_mode", dice_.Pick({"half_pixel", "asymmetric", "align_corners"})}})};
  }

  Outputs GroupNorm() {
    const int64_t groups = dice_.Pick<int64_t>({1, 2, shape_[1]});
    const ValueId x = Add("Add", {Floats(shape_), Weights({shape_[1], 1, 1}, 3)});
    if (dice_.OneIn(2)) {
      return {Add("GroupNormalization", {x, Weights({shape_[1]}), Weights({shape_[1]})},
                  {{"num_groups", groups}, {"epsilon", 0.1F}})};
    }
    const ValueId grouped = Add("Reshape", {x, List({0, groups, -1})});
    const ValueId unit = Add("InstanceNormalization",
                             {grouped, Weights({groups}, 0, 1), Weights({groups}, 0)}, {{"epsilon", 0.1F}});
    const ValueId scaled = Add("Mul", {Add("Reshape", {unit, List(shape_)}), Weights({shape_[1], 1, 1})});
    return {Add("Tanh", {Add("Add", {scaled, Weights({shape_[1], 1, 1})})})};
  }

  Outputs AxisNorm() {
    ValueId x = Floats(shape_);
    if (dice_.OneIn(4)) {
      const ValueId scale = Weights(Shape(shape_.begin() + axis_, shape_.end()));
      return {Add("RMSNormalization", {x, scale}, {{"axis", axis_}, {"epsilon", 0.1F}})};
    }
    const auto mean = [&](ValueId value) { return Add("ReduceMean", {value, List({axis_})}); };
    if (dice_.OneIn(2)) x = Add("Sub", {x, mean(x)});
    const ValueId squares = dice_.OneIn(2) ? Add("Pow", {x, Scalar(2)}) : Add("Mul", {x, x});
    const ValueId deviation = Add("Sqrt", {Add("Add", {mean(squares), Scalar(0.1F)})});
    const ValueId unit =
        dice_.OneIn(2) ? Add("Div", {x, deviation}) : Add("Mul", {Add("Reciprocal", {deviation}), x});
    Shape along_axis(4 - axis_, 1);
    along_axis[0] = shape_[axis_];
    const ValueId scaled = Add("Mul", {Weights(dice_.OneIn(4) ? Broadcastable() : along_axis), unit});
    return {Add("Add", {scaled, Weights(along_axis)})};
  }

  Outputs Einsum() {
    const std::string equation =
        dice_.Pick({"bhid,bhjd->bhij", "bqc,bchw->bqhw", "...id,...dj", "ij->ji", "bij->b", "i,j->ij",
                    "b i c, c d -> b d i", "ic,cd,jd->ij", "hi,hi->h", "bic,hd->bh", "dc,ci"});
    std::vector<Shape> shapes(1);
    for (const char label : equation.substr(0, equation.find('-'))) {
      if (label == ',') shapes.emplace_back();
      if (label == '.' || (label >= 'a' && label <= 'z')) shapes.back().push_back(2 + (label % 3));
    }
    std::vector<ValueId> operands;
    const bool has_weights = shapes.size() > 1 && dice_.OneIn(2);
    for (const Shape& shape : shapes)
      operands.push_back(has_weights && operands.size() == 1 ? Weights(shape) : Floats(shape));
    return {Add("Einsum", operands, {{"equation", equation}})};
  }

  Random& dice_;
  Shape shape_;
  int64_t axis_ = 0;
};

}  // namespace

Graph RandomOperator(Random& random) { return OperatorMaker(random).Make(); }

}  // namespace assay
