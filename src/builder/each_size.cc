// A build's stages, for each of its input sizes.
#include "builder/stages.h"

#include <algorithm>
#include <utility>

#include "base/cores.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/npz.h"
#include "engine/sizes.h"
#include "verify/report.h"

namespace assay {
namespace {

BuildOptions OptionsAt(BuildOptions options, Size size) {
  options.progress = [progress = ProgressOf(options), size](const std::string& step) {
    progress(Format("{}: {}", SizeText(size), step));
  };
  return options;
}

bool Fits(const Signature& signature, const NamedTensors& arrays) {
  std::vector<TensorInfo> tensors = signature.inputs;
  for (const TensorInfo& output : signature.outputs) {
    const bool has_rows = !output.shape.empty() && !signature.output_batch_axes.contains(output.name);
    if (has_rows && std::count(output.shape.begin() + 1, output.shape.end(), kOpen) == 0)
      tensors.push_back(output);
  }
  return HaveShapesOf(tensors, arrays);
}

// Arrays have one size, unlike pictures. They serve the size that they fit, or else the first.
void ShareOutSamples(std::vector<SizeBuild>& sizes, const BuildOptions& options) {
  const std::filesystem::path& samples = options.samples;
  if (samples.empty()) return;
  const bool is_folder = std::filesystem::is_directory(samples);
  const std::filesystem::path file = is_folder ? samples / "samples.npz" : samples;
  if (!std::filesystem::is_regular_file(file)) return;
  if (const FileKind kind = KindOfFile(file); kind != FileKind::kNpz && kind != FileKind::kZip) return;
  if (!is_folder && NeedsCalibration(options)) {
    ThrowInvalid(
        "INT8 is calibrated at each size, and '{}' has only one: give --samples a folder of pictures",
        samples.string());
  }
  const NamedTensors arrays = ReadNpz(file);
  auto owner = std::ranges::find_if(
      sizes, [&](const SizeBuild& one) { return Fits(one.bound.model.signature, arrays); });
  if (owner == sizes.end()) owner = sizes.begin();
  for (SizeBuild& one : sizes) {
    if (&one == &*owner) continue;
    one.bound.model.takes_recorded_samples = false;
    if (!is_folder) one.options.samples.clear();
  }
}

// Each size's page under a heading, those that failed first.
std::string JointReport(std::vector<Selection> selections) {
  std::ranges::stable_partition(selections,
                                [](const Selection& one) { return !one.manifest.verdict.passed(); });
  std::vector<std::pair<std::string, std::string>> pages;
  for (const Selection& one : selections)
    pages.emplace_back("At " + SizeText(*one.manifest.size), one.report);
  return JoinReports(pages);
}

}  // namespace

std::vector<SizeBuild> BindModelAtEachSize(const std::filesystem::path& path, const BuildOptions& options,
                                           const std::string& shown) {
  const std::vector<Size> asked = SizesOf(options);
  std::vector<SizeBuild> sizes;
  for (size_t i = 0; i < std::max<size_t>(1, asked.size()); ++i) {
    BuildOptions own = asked.size() > 1 ? OptionsAt(options, asked[i]) : options;
    own.sizes.clear();
    if (!asked.empty()) own.size = asked[i];
    sizes.push_back({.bound = BindModel(path, own, shown), .options = own});
    if (asked.size() < 2) return sizes;
    sizes.back().size = asked[i];
    if (HasState(sizes.back().bound.model.recipe_or_null()))
      ThrowInvalid("a policy's cameras each have one size: give --size once");
  }
  ShareOutSamples(sizes, options);
  return sizes;
}

std::vector<SizeBuild> BindEngineAtEachSize(EngineFile file, const BuildOptions& options,
                                            const std::string& shown) {
  std::vector<Manifest> manifests = SplitSizes(std::move(file.manifest));
  if (manifests.size() > 1) RequireSeveralSizesFit(options);
  std::vector<SizeBuild> sizes;
  for (Manifest& manifest : manifests) {
    ModelFiles files = &manifest == &manifests.back() ? std::exchange(file.model, {}) : file.model;
    sizes.push_back({.bound = BindEngine(std::move(files), manifest, options, shown),
                     .options = manifest.size ? OptionsAt(options, *manifest.size) : options,
                     .size = manifest.size});
    sizes.back().stored = std::move(manifest);
  }
  if (sizes.size() > 1) ShareOutSamples(sizes, options);
  return sizes;
}

Selection SelectAtEachSize(const std::vector<SizeBuild>& sizes, Purpose purpose) {
  std::vector<Size> known;
  for (const SizeBuild& one : sizes) known.push_back(one.size.value());
  Sharing sharing = {SharedBetweenSizes(ThreadCount(sizes[0].options.threads))};
  std::vector<Selection> selections(sizes.size());
  for (const size_t i : LargestFirst(known)) {
    const auto& [bound, options, size, manifest] = sizes[i];
    const Manifest* stored = manifest ? &*manifest : nullptr;
    const Lowering lowering = Lower(bound, stored, options, purpose);
    selections[i] = SelectBackend(bound.model, lowering, stored, options, purpose, &sharing);
    selections[i].manifest.size = known[i];
    if (sharing.backend.empty()) sharing.backend = selections[i].manifest.backend;
  }
  Selection joint = {.report = sizes[0].options.report.empty() ? "" : JointReport(selections)};
  std::vector<Manifest> manifests;
  for (Selection& one : selections) manifests.push_back(std::move(one.manifest));
  joint.manifest = JoinSizes(std::move(manifests));
  return joint;
}

}  // namespace assay
