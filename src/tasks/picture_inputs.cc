#include "tasks/picture_inputs.h"

#include <algorithm>

#include "base/error.h"
#include "preprocess/placement.h"
#include "preprocess/prepare.h"
#include "tasks/keys.h"

namespace assay {
namespace {

// A mask that is coarser than the input takes each cell's first pixel, as PyTorch's nearest resize does.
void FillPictureMask(const Transform& transform, int64_t height, int64_t width, std::span<float> cells) {
  const auto covers = [](Extent extent, int64_t pixel) {
    return pixel >= extent.offset && pixel < extent.offset + extent.length;
  };
  const Extent across = ExtentAcross(transform);
  for (int64_t y = 0; y < height; ++y) {
    if (!covers(ExtentDown(transform), y * transform.network_height / height)) continue;
    for (int64_t x = 0; x < width; ++x)
      cells[(y * width) + x] = covers(across, x * transform.network_width / width) ? 1 : 0;
  }
}

}  // namespace

void CheckPictureFeed(Feed feed, const TensorInfo& tensor) {
  const Shape& shape = tensor.shape;
  if (feed == Feed::kPictureSize ? shape.size() == 2 && shape[1] == 2 : shape.size() == 3) return;
  ThrowInvalid("input '{}' is {}, but a {} is {}: check its feed", tensor.name, ToString(shape),
               WordFor(feed),
               std::string_view(feed == Feed::kPictureSize ? "[batch, 2]" : "[batch, height, width]"));
}

NamedTensors PrepareInputs(const Recipe& bound, std::span<const TensorInfo> inputs,
                           std::span<const PictureView> pictures, std::vector<Transform>& transforms) {
  const std::string& picture = SolePictureName(bound);
  NamedTensors tensors = {
      {picture, PrepareInput(Named(inputs, picture, "input"), SolePicture(bound), pictures, &transforms)}};
  for (const TensorInfo& input : inputs) {
    if (input.name == picture) continue;
    Shape shape = input.shape;
    shape[0] = std::ssize(pictures);
    const Tensor tensor(DataType::kFloat32, shape);
    for (int64_t index = 0; const Transform& transform : transforms) {
      Tensor row = tensor.Rows(index++, 1);
      if (bound.inputs.at(input.name).feed == Feed::kPictureMask) {
        FillPictureMask(transform, shape[1], shape[2], row.values<float>());
      } else {
        row.values<float>()[0] = static_cast<float>(transform.picture_width);
        row.values<float>()[1] = static_cast<float>(transform.picture_height);
      }
    }
    tensors[input.name] = tensor.As(input.type);
  }
  return tensors;
}

}  // namespace assay
