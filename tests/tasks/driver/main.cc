// Runs a recipe with no network, for the tests that compare it with OpenCV, Pillow and NumPy.
//
//   tasks_driver RECIPE PICTURE               prints the prepared input, as raw floats
//   tasks_driver RECIPE PICTURE OUTPUTS.npz   prints a mask's bytes, or a line for each box
//
// The recipe must give the input's size.
#include <cstdio>
#include <vector>

#include "assay/error.h"
#include "preprocess/prepare.h"
#include "recipe/recipe.h"
#include "tasks/decode.h"

namespace assay {
namespace {

void Drive(std::span<char*> arguments) {
  const Recipe recipe = LoadRecipe(arguments[0]);
  const PictureRecipe& input = SolePicture(recipe);
  const auto [height, width] = input.size.value();
  Shape shape = {1, ChannelsOf(input), height, width};
  if (input.layout == PictureLayout::kNhwc) shape = {1, height, width, ChannelsOf(input)};
  std::vector<float> prepared(ElementCount(shape));
  const Transform transform = PreparePicture(ReadPicture(arguments[1]), input, height, width, prepared);
  if (arguments.size() == 2) {
    std::fwrite(prepared.data(), sizeof(float), prepared.size(), stdout);
    return;
  }

  const NamedTensors outputs = ReadNpz(arguments[2]);
  const std::vector<TensorInfo> inputs = {{"picture", DataType::kFloat32, shape}};
  std::vector<TensorInfo> declared;
  for (const auto& [name, tensor] : outputs) declared.push_back({name, tensor.type(), tensor.shape()});
  const Result result = DecodeResult(BindRecipe(recipe, inputs, declared), outputs, transform, {});
  for (const uint8_t index : result.mask.classes) std::putchar(index);
  for (const Box& box : result.boxes) {
    const auto [left, top, right, bottom] = box.xyxy;
    std::printf("%d %.9g %.9g %.9g %.9g %.9g\n", box.index, box.score, left, top, right, bottom);
  }
}

}  // namespace
}  // namespace assay

int main(int count, char** arguments) {
  if (count != 3 && count != 4) {
    std::fputs("usage: tasks_driver RECIPE PICTURE [OUTPUTS.npz]\n", stderr);
    return 2;
  }
  try {
    assay::Drive(std::span(arguments, count).subspan(1));
    return 0;
  } catch (const assay::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
