#include "engine/pictures.h"

#include "base/error.h"
#include "base/text.h"
#include "tasks/prepare.h"

namespace assay {

Tensor PrepareInput(const TensorInfo& input, const InputRecipe& recipe, std::span<const PictureView> pictures,
                    std::vector<Transform>& transforms) {
  Shape shape = input.shape;
  shape.at(0) = std::ssize(pictures) / FramesIn(recipe, shape);
  const PictureAxes axes = AxesOf(recipe, shape.size());
  Tensor batch = Tensor::Uninitialized(DataType::kFloat32, shape);
  const size_t size = batch.size() / pictures.size();
  for (size_t i = 0; i < pictures.size(); ++i) {
    transforms.push_back(PreparePicture(pictures[i], recipe, static_cast<int>(shape.at(axes.height)),
                                        static_cast<int>(shape.at(axes.width)),
                                        batch.values<float>().subspan(i * size, size)));
  }
  return batch.As(input.type);
}

PreparedPictures PreparePictures(const Manifest& manifest, const Recipe& bound,
                                 std::span<const PictureView> pictures) {
  const std::vector<TensorInfo>& inputs = manifest.info.inputs;
  if (inputs.size() != 1)
    ThrowInvalid("the model needs {}, so a picture is not enough", QuotedList(NamesOf(inputs)));
  PreparedPictures prepared;
  prepared.inputs[inputs[0].name] =
      PrepareInput(inputs[0], bound.inputs.at(inputs[0].name), pictures, prepared.transforms);
  return prepared;
}

}  // namespace assay
