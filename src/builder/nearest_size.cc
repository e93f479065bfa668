// AdviseOnSize. A graph does not say which sizes it takes, so likely ones are tried.
#include "builder/shapes.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/error.h"
#include "engine/pipeline.h"
#include "engine/sizes.h"

namespace assay {
namespace {

using TakesSize = std::function<bool(Size)>;

// The nearest first, and of two as near the larger, which loses no detail.
void SortByNearness(std::vector<Size>& sizes, Size asked) {
  std::erase_if(sizes, [&](Size size) { return size.height < 1 || size.width < 1 || size == asked; });
  std::ranges::sort(sizes, {}, [&](Size size) {
    return std::array{std::abs(size.height - asked.height) + std::abs(size.width - asked.width), -size.height,
                      -size.width};
  });
  const auto repeats = std::ranges::unique(sizes);
  sizes.erase(repeats.begin(), repeats.end());
}

// Adds the sizes around `asked` whose sides are `extra` more than a multiple of the stride.
void AddMultiples(Size asked, int stride, int extra, std::vector<Size>& sizes) {
  const auto around = [&](int side) {
    const int steps = (side - extra) / stride;
    return std::array{(steps * stride) + extra, ((steps + 1) * stride) + extra};
  };
  for (const int height : around(asked.height)) {
    for (const int width : around(asked.width)) sizes.push_back({height, width});
  }
}

// Strides that are powers of two come first. Then come transformers' patches of 14, DeepLab's sides of one
// more than a multiple, and the sizes at which an export may have been frozen.
std::optional<Size> FindUsualSize(Size asked, const std::vector<Size>& hints, const TakesSize& takes) {
  std::vector<Size> strided;
  for (const int stride : {8, 16, 32, 64, 128}) AddMultiples(asked, stride, 0, strided);
  std::vector<Size> others = hints;
  for (const int stride : {14, 28}) AddMultiples(asked, stride, 0, others);
  for (const int stride : {8, 16, 32}) AddMultiples(asked, stride, 1, others);
  for (int side = 32; side <= 1280; side += 32) others.push_back({side, side});
  for (const int side : {8, 16, 28, 48, 112, 227, 240, 257, 260, 299, 300, 336, 380, 513, 518, 520})
    others.push_back({side, side});
  others.insert(others.end(), {{256, 128}, {256, 192}, {384, 288}, {240, 320}, {384, 640}, {480, 640}});
  for (std::vector<Size>* sizes : {&strided, &others}) {
    SortByNearness(*sizes, asked);
    if (const auto found = std::ranges::find_if(*sizes, takes); found != sizes->end()) return *found;
  }
  return std::nullopt;
}

// Moves one side of a size that is taken as near to `asked` as it will go.
Size MovedNearer(Size size, int Size::* side, int asked, const TakesSize& takes) {
  constexpr int kFarthest = 32;
  for (int distance = 0; distance < std::min(kFarthest, std::abs(size.*side - asked)); ++distance) {
    for (const int length : {asked + distance, asked - distance}) {
      Size moved = size;
      moved.*side = length;
      if (length > 0 && takes(moved)) return moved;
    }
  }
  return size;
}

// The sizes that the model says it was exported at.
std::vector<Size> HintsOf(const BoundModel& model, const std::string& input, size_t axis) {
  std::vector<Size> hints;
  const PictureRecipe* picture = FindPictureInput(model.recipe_or_null(), input);
  if (picture != nullptr && picture->size) hints.push_back(*picture->size);
  if (!model.record || model.record->runs.empty()) return hints;
  for (const auto& [name, tensor] : model.record->runs[0].inputs) {
    const Shape& shape = tensor.shape();
    if (name == input && axis + 1 < shape.size())
      hints.push_back({static_cast<int>(shape[axis]), static_cast<int>(shape[axis + 1])});
  }
  return hints;
}

}  // namespace

std::optional<std::string> AdviseOnSize(const BoundModel& model, const std::vector<TensorInfo>& declared,
                                        const TensorInfo& input) {
  constexpr int64_t kLongestSide = 1 << 20;
  const std::optional<size_t> axis =
      HeightAxis(input.shape, FindPictureInput(model.recipe_or_null(), input.name));
  if (!axis || std::max(input.shape[*axis], input.shape[*axis + 1]) > kLongestSide) return std::nullopt;
  const Size asked = {static_cast<int>(input.shape[*axis]), static_cast<int>(input.shape[*axis + 1])};

  const TakesSize takes = [&](Size size) {
    Signature signature = model.signature;
    // Every input of the picture's size, such as its padding mask, changes with it.
    for (size_t i = 0; TensorInfo& one : signature.inputs) {
      const Shape& stated = declared[i++].shape;
      const auto sides = std::ranges::search(one.shape, std::array{asked.height, asked.width});
      if (sides.empty()) continue;
      const size_t first = one.name == input.name ? *axis : sides.begin() - one.shape.begin();
      for (size_t at = first; const int length : {size.height, size.width}) {
        if (at >= stated.size() || stated[at] == kOpen) one.shape[at] = length;
        if (one.name == input.name && one.shape[at] != length) return false;
        ++at;
      }
    }
    try {
      FixedAtBatch(model.graph, signature, signature.batch.opt);
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) throw;
      return false;
    }
  };
  const std::optional<Size> usual = FindUsualSize(asked, HintsOf(model, input.name, *axis), takes);
  if (!usual) return std::nullopt;
  const Size nearest =
      MovedNearer(MovedNearer(*usual, &Size::height, asked.height, takes), &Size::width, asked.width, takes);
  const std::string advice = Format("Try --size {}, the nearest ", SizeText(*usual));
  return advice + (nearest == *usual
                       ? "size that it takes"
                       : Format("round size that it takes ({} is the nearest of all)", SizeText(nearest)));
}

}  // namespace assay
