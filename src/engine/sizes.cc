#include "engine/sizes.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "backends/cpu/shared_memory.h"
#include "base/error.h"
#include "base/text.h"
#include "base/thread_pool.h"

namespace assay {
namespace {

int RankOf(CheckStatus status) {
  constexpr std::array kWorstFirst = {CheckStatus::kFail, CheckStatus::kWarn, CheckStatus::kSkipped,
                                      CheckStatus::kPass};
  return static_cast<int>(std::ranges::find(kWorstFirst, status) - kWorstFirst.begin());
}

Check JointCheck(const std::string& name, std::span<const Manifest* const> sizes) {
  std::vector<std::pair<Size, Check>> found;
  for (const Manifest* size : sizes) {
    const auto check = std::ranges::find(size->verdict.checks, name, &Check::name);
    if (check != size->verdict.checks.end()) found.emplace_back(size->size.value(), *check);
  }
  std::ranges::stable_sort(found, {}, [](const auto& one) { return RankOf(one.second.status); });
  Check joint = found.front().second;
  if (std::ranges::all_of(found, [&](const auto& one) { return one.second.message == joint.message; }))
    return joint;
  std::vector<std::string> lines;
  for (const auto& [size, check] : found) {
    const std::string status = check.status == joint.status ? "" : Format(" ({})", NameOf(check.status));
    lines.push_back(Format("at {}{}: {}", SizeText(size), status, check.message));
  }
  joint.message = Join(lines, "\n");
  return joint;
}

// One division of whole numbers, so that sizes of the same proportions tie exactly.
double FilledShare(Size network, Size picture, Fit fit) {
  const double wide = static_cast<double>(picture.width) * network.height;
  const double tall = static_cast<double>(picture.height) * network.width;
  if (wide < tall) return wide / tall;
  return fit == Fit::kFitHeight ? 1 : tall / wide;
}

}  // namespace

std::string SizeText(Size size) { return Format("{}x{}", size.height, size.width); }

std::vector<Manifest> SplitSizes(Manifest manifest) {
  std::vector<Manifest> sizes = std::exchange(manifest.other_sizes, {});
  sizes.insert(sizes.begin(), std::move(manifest));
  return sizes;
}

Manifest JoinSizes(std::vector<Manifest> sizes) {
  Manifest manifest = std::move(sizes.front());
  sizes.erase(sizes.begin());
  manifest.other_sizes = std::move(sizes);
  return manifest;
}

Verdict JointVerdict(const Manifest& manifest) {
  Verdict verdict = manifest.verdict;
  if (manifest.other_sizes.empty()) return verdict;
  const std::vector<const Manifest*> sizes = EachSizeOf(manifest);
  for (Check& check : verdict.checks) check = JointCheck(check.name, sizes);
  return verdict;
}

std::vector<size_t> LargestFirst(std::span<const Size> sizes) {
  std::vector<size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return int64_t{sizes[i].height} * sizes[i].width; });
  return order;
}

PipelineOptions SharedBetweenSizes(int threads) {
  return {.threads = threads,
          .pool = std::make_shared<ThreadPool>(threads),
          .cpu_memory = std::make_shared<SharedCpuMemory>()};
}

size_t ChooseSize(std::span<const SizeInfo> sizes, Size picture, Fit fit) {
  const auto filled = [&](const SizeInfo& one) { return FilledShare(one.size, picture, fit); };
  return std::ranges::max_element(sizes, {}, filled) - sizes.begin();
}

bool HaveShapesOf(std::span<const TensorInfo> inputs, const NamedTensors& tensors) {
  return std::ranges::all_of(inputs, [&](const TensorInfo& input) {
    const auto given = tensors.find(input.name);
    if (given == tensors.end()) return true;
    const Shape& shape = given->second.shape();
    return shape.size() == input.shape.size() &&
           (shape.empty() || std::equal(shape.begin() + 1, shape.end(), input.shape.begin() + 1));
  });
}

size_t FindSize(std::span<const SizeInfo> sizes, const NamedTensors& inputs) {
  const auto fits = [&](const SizeInfo& one) { return HaveShapesOf(one.inputs, inputs); };
  if (const auto found = std::ranges::find_if(sizes, fits); found != sizes.end())
    return found - sizes.begin();
  for (size_t i = 0; !sizes.empty() && i < sizes[0].inputs.size(); ++i) {
    const TensorInfo& input = sizes[0].inputs[i];
    const auto given = inputs.find(input.name);
    if (given == inputs.end() || given->second.shape().size() != input.shape.size()) continue;
    const auto takes_it = [&](const SizeInfo& one) { return HaveShapesOf({&one.inputs.at(i), 1}, inputs); };
    if (input == sizes[1].inputs.at(i) || std::ranges::any_of(sizes, takes_it)) continue;
    std::vector<std::string> shapes;
    for (const SizeInfo& one : sizes) shapes.push_back(ToString(one.inputs[i].shape));
    ThrowInvalid(
        "input '{}' has shape {}, but the engine takes {}: reshape it, or build the engine for that shape",
        input.name, ToString(given->second.shape()), Join(shapes, " or "));
  }
  return 0;
}

}  // namespace assay
