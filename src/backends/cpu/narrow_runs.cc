#include "backends/cpu/narrow_runs.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "base/operations.h"

namespace assay {
namespace {

// Four neighbouring inputs' weights, for each column.
class WeightWord {
 public:
  WeightWord(std::span<int16_t> weights, int32_t offset) : weights_(weights), offset_(offset) {}

  int32_t offset() const { return offset_; }
  bool IsZero() const { return std::ranges::all_of(weights_, [](int16_t weight) { return weight == 0; }); }

  bool IsNarrowWith(const WeightWord& other) const {
    bool is_wide = false;
    for (size_t i = 0; i < weights_.size(); i += 2) {
      int positive = 0;
      int all = 0;
      for (const int weight : {weights_[i], weights_[i + 1], other.weights_[i], other.weights_[i + 1]}) {
        positive += std::max(weight, 0);
        all += weight;
      }
      is_wide |= std::max(positive, positive - all) > kNarrowSum;
    }
    return !is_wide;
  }

  // Moves as much as is narrow into the run's two words, from this word before the other.
  void MoveInto(std::byte* run, WeightWord& other) {
    for (size_t i = 0; i < weights_.size(); i += 2) {
      int highest = kNarrowSum;
      int lowest = -kNarrowSum;
      const auto move = [&](int16_t& weight, std::byte& to) {
        const int addend = std::clamp<int>(weight, lowest, std::min(highest, INT8_MAX));
        highest -= std::max(addend, 0);
        lowest -= std::min(addend, 0);
        weight = static_cast<int16_t>(weight - addend);
        to = static_cast<std::byte>(addend);
      };
      move(weights_[i], run[i]);
      move(weights_[i + 1], run[i + 1]);
      move(other.weights_[i], run[weights_.size() + i]);
      move(other.weights_[i + 1], run[weights_.size() + i + 1]);
    }
  }

 private:
  std::span<int16_t> weights_;
  int32_t offset_;
};

}  // namespace

std::vector<int32_t> PackNarrowRuns(std::span<const int16_t> weights, int64_t width,
                                    std::vector<std::byte>& packed) {
  constexpr int64_t kMostTried = 16;  // So a row is still read nearly in order.
  const int64_t depth = std::ssize(weights) / width;
  std::vector<int16_t> by_word((depth + 4) * width);
  std::deque<WeightWord> waiting;
  for (int32_t offset = 0; offset < depth; offset += 4) {
    const std::span<int16_t> own = std::span(by_word).subspan(offset * width, 4 * width);
    for (int64_t column = 0; column < width; ++column)
      std::memcpy(&own[4 * column], &weights[(column * depth) + offset], 4 * sizeof(int16_t));
    const WeightWord word = {own, offset};
    if (!word.IsZero()) waiting.push_back(word);
  }
  const WeightWord zeros = {std::span(by_word).last(4 * width), 0};
  std::vector<int32_t> offsets;
  while (!waiting.empty() || offsets.empty()) {
    std::array<WeightWord, 2> pair = {zeros, zeros};
    for (size_t i = 0; i < pair.size() && !waiting.empty(); ++i) {
      const auto end = waiting.begin() + (i == 0 ? 0 : std::min(kMostTried, std::ssize(waiting)));
      const auto found =
          std::find_if(waiting.begin(), end, [&](const WeightWord& word) { return pair[0].IsNarrowWith(word); });
      const auto taken = found == end ? waiting.begin() : found;
      pair[i] = *taken;
      waiting.erase(taken);
    }
    packed.resize(packed.size() + (kInt8Run * width));
    pair[0].MoveInto(&packed[packed.size() - (kInt8Run * width)], pair[1]);
    for (const WeightWord& word : pair) {
      offsets.push_back(word.offset());
      // What is left is small, and makes a good partner for a later word.
      if (!word.IsZero()) waiting.insert(waiting.begin() + std::min(kMostTried - 1, std::ssize(waiting)), word);
    }
  }
  return offsets;
}

}  // namespace assay
