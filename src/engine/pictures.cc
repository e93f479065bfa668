#include "engine/pictures.h"

#include <algorithm>

#include "base/difference.h"
#include "base/thread_pool.h"
#include "engine/batching.h"
#include "engine/generate.h"
#include "tasks/decode.h"
#include "tasks/picture_inputs.h"
#include "tasks/scoring.h"

namespace assay {
namespace {

void Schedule(const RunOptions& options, const std::function<void()>& network) {
  std::optional<OnOneThread> alone;
  if (options.on_one_thread) alone.emplace();
  options.schedule ? options.schedule(network) : network();
}

// `batch` counts the rows that only fill the batch up, too.
std::vector<Result> DecodeEach(const Signature& signature, const Recipe& bound, const NamedTensors& outputs,
                               int64_t batch, std::span<const Transform> transforms,
                               const RunOptions& options) {
  std::vector<Result> results;
  for (int64_t row = 0; const Transform& transform : transforms) {
    results.push_back(
        DecodeResult(bound, batch == 1 ? outputs : SelectOutputRows(signature, outputs, batch, row++, 1),
                     transform, options));
  }
  return results;
}

bool AreSame(const Result& a, const Result& b) {
  const auto same_tensor = [](const auto& one, const auto& other) {
    return AreIdentical(one.second, other.second);
  };
  return FormatJson(a) == FormatJson(b) && a.mask.classes == b.mask.classes &&
         std::ranges::equal(std::as_bytes(std::span(a.depth.values)),
                            std::as_bytes(std::span(b.depth.values))) &&
         std::ranges::equal(a.tensors, b.tensors, same_tensor);
}

}  // namespace

std::vector<Result> RunPicturesOnHost(const Recipe& bound, const Pipeline& pipeline,
                                      std::span<const PictureView> pictures, const RunOptions& options) {
  std::vector<Transform> transforms;
  const NamedTensors inputs = PrepareInputs(bound, pipeline.signature().inputs, pictures, transforms);
  NamedTensors outputs;
  Schedule(options, [&] { outputs = pipeline.RunInBatches(inputs); });
  return DecodeEach(pipeline.signature(), bound, outputs, std::ssize(pictures), transforms, options);
}

std::optional<std::vector<Result>> RunPicturesOnDevice(const Recipe& bound, const Pipeline& pipeline,
                                                       std::span<const PictureView> pictures,
                                                       const RunOptions& options) {
  if (!pipeline.MayTakePictures() || bound.inputs.size() > 1) return std::nullopt;
  const Signature& signature = pipeline.signature();
  std::vector<Transform> transforms(pictures.size());
  std::vector<PictureWork> work;
  for (size_t i = 0; i < pictures.size(); ++i)
    work.push_back(DescribeWork(bound, signature.outputs, pictures[i], options, transforms[i]));
  work.resize(std::max<size_t>(work.size(), signature.batch.min), PictureWork(work.back()));
  std::optional<std::vector<Tensor>> tensors;
  Schedule(options, [&] { tensors = pipeline.RunPictures(work); });
  if (!tensors) return std::nullopt;

  if (std::holds_alternative<std::monostate>(work[0].reduction)) {
    NamedTensors outputs;
    for (size_t i = 0; i < signature.outputs.size(); ++i) outputs[signature.outputs[i].name] = tensors->at(i);
    return DecodeEach(pipeline.signature(), bound, outputs, std::ssize(work), transforms, options);
  }
  std::vector<Result> results;
  for (size_t i = 0; i < pictures.size(); ++i)
    results.push_back(DecodeReduced(bound, work[i], tensors->at(i), transforms[i], options));
  return results;
}

std::optional<std::string> CompareDeviceWithHost(const Recipe& bound, const Pipeline& pipeline) {
  if (HasState(&bound)) return std::nullopt;
  const Size size = InputSize(bound);
  // One shrinks and one grows, both with odd sides. A scorer's options keep weak results too.
  const std::vector<Picture> pictures = {GeneratePicture((2 * size.width) + 1, size.height + 7, 1),
                                         GeneratePicture((size.width / 2) + 1, size.height + 1, 2)};
  const RunOptions options = ScorerOf(&bound) != nullptr ? ScorerOf(&bound)->traits().options : RunOptions();
  const std::vector<PictureView> views(pictures.begin(), pictures.end());
  const size_t step = std::min<size_t>(views.size(), pipeline.signature().batch.max);
  for (size_t first = 0; first < views.size(); first += step) {
    const auto batch = std::span(views).subspan(first, step);
    const auto on_device = RunPicturesOnDevice(bound, pipeline, batch, options);
    if (!on_device) return std::nullopt;
    if (!std::ranges::equal(*on_device, RunPicturesOnHost(bound, pipeline, batch, options), AreSame)) {
      return "pictures that the device prepares and decodes give other results than when the host does";
    }
  }
  return std::nullopt;
}

}  // namespace assay
