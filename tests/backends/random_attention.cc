#include "backends/random_graph.h"
#include "support/graph_builder.h"

namespace assay {
namespace {

class AttentionMaker : GraphBuilder {
 public:
  explicit AttentionMaker(Random& random)
      : GraphBuilder(23), dice_(random), queries_(random.Pick({1, 6, 21})), keys_(random.Pick({2, 21, 80})) {}

  Graph Make() { return Finish({dice_.OneIn(4) ? AsOneOperator() : WrittenOut()}); }

 private:
  static constexpr int64_t kBatch = 2;
  static constexpr int64_t kHeads = 4;
  static constexpr int64_t kSize = 8;

  ValueId Transposed(ValueId value, const Ints& order) {
    return Add("Transpose", {value}, {{"perm", order}});
  }
  ValueId Swapped(ValueId value) { return Transposed(value, {0, 1, 3, 2}); }
  ValueId Heads(int64_t tokens, int64_t heads = kHeads) {
    return Transposed(Input({kBatch, tokens, heads, kSize}), {0, 2, 1, 3});
  }

  // No query has all its keys masked.
  ValueId Allowed(const Shape& shape) {
    Tensor limits(DataType::kFloat32, {keys_});
    limits.values<float>()[dice_.Between(0, keys_ - 1)] = 2;
    return Add("Less", {dice_.OneIn(2) ? Input(shape) : Weights(shape), Constant(limits)});
  }

  ValueId AsOneOperator() {
    const int64_t key_heads = dice_.Pick({1, 2, 4});
    Attributes attributes;
    std::vector<ValueId> operands;
    if (dice_.OneIn(2)) {
      operands = {Heads(queries_), Heads(keys_, key_heads), Heads(keys_, key_heads)};
    } else {
      attributes = {{"q_num_heads", kHeads}, {"kv_num_heads", key_heads}};
      operands = {Input({kBatch, queries_, kHeads * kSize}), Input({kBatch, keys_, key_heads * kSize}),
                  Input({kBatch, keys_, key_heads * kSize})};
    }
    if (dice_.OneIn(2)) attributes["scale"] = 0.7F;
    const int masking = dice_.Between(0, 3);
    if (masking == 1) attributes["is_causal"] = int64_t{1};
    if (masking == 2) operands.push_back(Allowed({queries_, keys_}));
    if (masking == 3) operands.push_back(Input({kBatch, 1, queries_, keys_}));
    return Add("Attention", operands, attributes);
  }

  ValueId Scores() {
    ValueId queries = Heads(queries_);
    const ValueId keys = Heads(keys_, dice_.Pick<int64_t>({1, kHeads, kHeads}));
    const int scaling = dice_.Between(0, 3);
    if (scaling == 0)
      return Add("MatMul", {Add("Mul", {queries, Scalar(0.6F)}), Add("Mul", {Swapped(keys), Scalar(0.6F)})});
    if (scaling == 1) queries = Add("Div", {queries, Scalar(3)});
    const ValueId scores = dice_.OneIn(3) ? Add("Einsum", {queries, keys}, {{"equation", "bhid,bhjd->bhij"}})
                                          : Add("MatMul", {queries, Swapped(keys)});
    return scaling == 2 ? Add("Mul", {Scalar(0.4F), scores}) : scores;
  }

  ValueId Masked(ValueId scores) {
    if (dice_.OneIn(8)) return Add("Div", {Add("Where", {Allowed({keys_}), scores, Scalar(-5)}), Scalar(3)});
    if (dice_.OneIn(2)) scores = Add("Add", {scores, Weights({1, kHeads, queries_, keys_})});
    const int masking = dice_.Between(0, 4);
    if (masking == 0) return Add("Where", {Allowed({kBatch, 1, 1, keys_}), scores, Scalar(-kInfinity)});
    if (masking == 1) return Add("Where", {Add("Not", {Allowed({queries_, keys_})}), Scalar(-1e4F), scores});
    if (masking == 2) return Add("Add", {Input({kBatch, 1, queries_, keys_}), scores});
    if (masking == 3) return scores;
    // As Swin masks its shifted windows.
    const ValueId windows = Add("Reshape", {scores, List({-1, 4, 2, queries_, keys_})});
    return Add("Reshape", {Add("Add", {windows, Weights({4, 1, queries_, keys_})}), List(ShapeOf(scores))});
  }

  ValueId WrittenOut() {
    ValueId weights = Add("Softmax", {Masked(Scores())});
    if (dice_.OneIn(3)) weights = Add("Where", {Add("IsNaN", {weights}), Scalar(0), weights});
    if (dice_.OneIn(4)) return Add("MatMul", {Swapped(Heads(keys_)), Swapped(weights)});
    return Transposed(Add("MatMul", {weights, Heads(keys_)}), {0, 2, 1, 3});
  }

  Random& dice_;
  int64_t queries_;
  int64_t keys_;
};

}  // namespace

Graph RandomAttention(Random& random) { return AttentionMaker(random).Make(); }

}  // namespace assay
