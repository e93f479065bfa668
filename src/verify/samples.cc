#include "verify/samples.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "engine/batching.h"
#include "engine/generate.h"
#include "engine/pictures.h"

namespace assay {
namespace {

constexpr int64_t kMostGiven = 32;
constexpr int64_t kMostGenerated = 8;

// By arithmetic and memory, not by the clock, so that a verdict does not depend on how busy a machine is.
int64_t AffordableRuns(const Graph& graph) {
  constexpr double kFlops = 1.5e11;
  constexpr double kElements = 3e7;
  const auto size_of = [&](ValueId id) {
    return graph.values[id].HasFixedShape() ? static_cast<double>(ElementCount(graph.ShapeOf(id))) : 0;
  };
  double flops = 1;
  for (const Node& node : graph.nodes) {
    if (node.op != "Conv" && node.op != "MatMul" && node.op != "Gemm") continue;
    const ValueId operand = node.inputs[node.op == "Conv" ? kWeightsOperand : 0];
    if (size_of(operand) == 0) continue;
    const Shape& shape = graph.ShapeOf(operand);
    const double depth = node.op == "Conv" ? size_of(operand) / static_cast<double>(shape[0])
                                           : static_cast<double>(shape.back());
    flops += 2 * depth * size_of(node.outputs[0]);
  }
  double elements = 1;
  for (const ValueId id : graph.inputs) elements += size_of(id);
  for (const ValueId id : graph.outputs) elements += size_of(id);
  return static_cast<int64_t>(
      std::clamp(std::min(kFlops / flops, kElements / elements), 2.0, double{kMostGiven}));
}

// For each run, which of the `count` samples make its batch.
std::vector<std::vector<int64_t>> Spread(const Subject& subject, int64_t count) {
  const int64_t runs = std::min(DivideUp(count, subject.solo), AffordableRuns(subject.fixed));
  std::vector<std::vector<int64_t>> batches(runs);
  for (int64_t run = 0; run < runs; ++run) {
    for (int row = 0; row < subject.solo; ++row) batches[run].push_back(((run * count / runs) + row) % count);
  }
  return batches;
}

Samples Generated(const Subject& subject) {
  Samples samples = {.generated = true};
  const std::vector<TensorInfo> inputs = subject.fixed.Describe(subject.fixed.inputs);
  for (uint32_t seed = 1; seed <= std::min(kMostGenerated, AffordableRuns(subject.fixed)); ++seed) {
    samples.items.push_back(
        {Format("generated sample {}", seed), GenerateTensors(inputs, subject.recipe_or_null(), seed)});
  }
  return samples;
}

Samples FromPictures(const Subject& subject, const std::vector<std::filesystem::path>& paths) {
  if (!subject.recipe)
    ThrowInvalid("pictures as samples need a recipe: give --recipe, or samples in an .npz");
  Samples samples;
  for (const std::vector<int64_t>& rows : Spread(subject, std::ssize(paths))) {
    std::vector<Picture> pictures;
    pictures.reserve(rows.size());
    for (const int64_t row : rows) pictures.push_back(ReadPicture(paths[row]));
    const std::vector<PictureView> views(pictures.begin(), pictures.end());
    samples.items.push_back({Format("'{}'", paths[rows[0]].filename().string()),
                             PreparePictures(subject.manifest, *subject.recipe, views).inputs});
  }
  return samples;
}

Samples FromArrays(const Subject& subject, NamedTensors arrays) {
  const Manifest& manifest = subject.manifest;
  Manifest answered;  // The outputs, standing as inputs so that their rows can be selected too.
  NamedTensors answers;
  for (const TensorInfo& output : manifest.info.outputs) {
    if (std::ranges::count(manifest.info.inputs, output.name, &TensorInfo::name) == 0)
      answers.insert(arrays.extract(output.name));
  }
  const NamedTensors inputs = BindInputs(manifest, arrays);
  const int64_t count = CountSamples(manifest, inputs);
  for (const auto& [name, answer] : answers) {
    if (count == subject.solo) break;
    if (answer.shape().empty() || answer.shape()[0] != count) {
      ThrowInvalid("the answers in '{}' have shape {}, but there are {}", name, ToString(answer.shape()),
                   Counted(count, "sample"));
    }
    answered.batched.insert(name);
  }
  Samples samples;
  for (const std::vector<int64_t>& rows : Spread(subject, count)) {
    Sample& sample =
        samples.items.emplace_back(Format("sample {}", rows[0]), SelectSamples(manifest, inputs, rows),
                                   SelectSamples(answered, answers, rows));
    // Copies let the rest of a large file go.
    for (auto& [name, tensor] : sample.inputs) tensor = tensor.Clone();
  }
  return samples;
}

std::vector<std::filesystem::path> PicturesIn(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths = ListPictures(folder);
  if (paths.empty()) ThrowInvalid("there are no pictures in '{}' to use as samples", folder.string());
  return paths;
}

}  // namespace

std::string Samples::Describe() const {
  return Counted(std::ssize(items), generated ? "generated sample" : "sample");
}

Samples LoadSamples(const Subject& subject, const std::filesystem::path& path) {
  if (path.empty()) return Generated(subject);
  if (std::filesystem::is_directory(path)) return FromPictures(subject, PicturesIn(path));
  if (KindOfFile(path) == FileKind::kPicture) return FromPictures(subject, {path});
  NamedTensors arrays = ReadNpz(path);
  return WithContext(path.string(), [&] { return FromArrays(subject, std::move(arrays)); });
}

std::string HashOfSamples(const std::filesystem::path& path) {
  if (path.empty()) return {};
  if (!std::filesystem::is_directory(path)) return HashOf(ReadFile(path));
  std::string hashes;
  for (const std::filesystem::path& picture : PicturesIn(path)) hashes += HashOf(ReadFile(picture));
  return HashOf(hashes);
}

}  // namespace assay
