#include "verify/samples.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/arithmetic.h"
#include "base/element_type.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "datasets/data_set.h"
#include "engine/batching.h"
#include "engine/generate.h"
#include "preprocess/prepare.h"
#include "tasks/keys.h"
#include "tasks/picture_inputs.h"
#include "tasks/scoring.h"
#include "verify/episodes.h"
#include "verify/rollouts.h"

namespace assay {
namespace {

constexpr const char* kRecordsName = "samples.npz";
constexpr int64_t kMostGenerated = 8;

// For each run, which of the `count` samples make its batch.
std::vector<std::vector<int64_t>> Spread(const BoundModel& model, int64_t count, int64_t most = 0) {
  const int64_t runs =
      std::min(DivideUp(count, model.sample_batch), most > 0 ? most : AffordableRuns(model.fixed));
  std::vector<std::vector<int64_t>> batches(runs);
  for (int64_t run = 0; run < runs; ++run) {
    for (int row = 0; row < model.sample_batch; ++row)
      batches[run].push_back(((run * count / runs) + row) % count);
  }
  return batches;
}

Samples Generated(const BoundModel& model) {
  Samples samples = {.generated = true};
  const std::vector<TensorInfo> inputs = model.fixed.Describe(model.fixed.inputs);
  for (uint32_t seed = 1; seed <= std::min(kMostGenerated, AffordableRuns(model.fixed)); ++seed) {
    samples.items.push_back(
        {Format("generated sample {}", seed), GenerateTensors(inputs, model.recipe_or_null(), seed)});
  }
  return samples;
}

// Takes the arrays that are named as outputs out of the others.
NamedTensors TakeAnswers(const Signature& signature, NamedTensors& arrays) {
  NamedTensors answers;
  for (const TensorInfo& output : signature.outputs) {
    if (std::ranges::count(signature.inputs, output.name, &TensorInfo::name) == 0)
      answers.insert(arrays.extract(output.name));
  }
  return answers;
}

NamedTensors AnswersFor(const Signature& signature, const NamedTensors& answers, int64_t count,
                        std::span<const int64_t> rows) {
  if (count == std::ssize(rows)) return answers;
  std::vector<NamedTensors> parts;
  for (const int64_t row : rows) parts.push_back(SelectOutputRows(signature, answers, count, row, 1));
  NamedTensors selected = JoinOutputs(signature, parts);
  for (auto& [name, tensor] : selected) tensor = tensor.Clone();
  return selected;
}

std::vector<Picture> ReadPictures(const std::vector<std::filesystem::path>& paths) {
  std::vector<Picture> pictures;
  pictures.reserve(paths.size());
  for (const std::filesystem::path& path : paths) pictures.push_back(ReadPicture(path));
  return pictures;
}

Tensor Prepare(const TensorInfo& input, const PictureRecipe& recipe,
               const std::vector<std::filesystem::path>& paths) {
  const std::vector<Picture> pictures = ReadPictures(paths);
  return PrepareInput(input, recipe, std::vector<PictureView>(pictures.begin(), pictures.end()));
}

// Returns what `assay run` would give the model for the sample's pictures.
NamedTensors InputsOfPictures(const BoundModel& model, const Sample& sample) {
  const std::vector<Picture> pictures = ReadPictures(sample.pictures);
  std::vector<Transform> transforms;
  return PrepareInputs(model.recipe.value(), model.signature.inputs,
                       std::vector<PictureView>(pictures.begin(), pictures.end()), transforms);
}

// A policy's frames are pictures that follow each other. Its other inputs are generated. A picture's size is
// the network's own, since that is where the gate compares results.
Sample SampleAt(const BoundModel& model, const std::vector<std::filesystem::path>& paths, size_t next,
                uint32_t seed) {
  if (!model.recipe || PictureInputs(*model.recipe).empty()) {
    ThrowInvalid(
        "pictures as samples need a recipe that takes pictures: give --recipe, or samples in an .npz");
  }
  const Recipe& recipe = *model.recipe;
  const std::vector<TensorInfo> inputs = model.fixed.Describe(model.fixed.inputs);
  Sample sample = {Format("'{}'", paths[next].filename().string())};
  if (HasState(&recipe) || inputs.size() > 1) sample.inputs = GenerateTensors(inputs, &recipe, seed);
  for (const TensorInfo& input : inputs) {
    const PictureRecipe* picture = FindPictureInput(&recipe, input.name);
    if (picture == nullptr) continue;
    std::vector<std::filesystem::path> own(input.shape[0] * FramesIn(*picture, input.shape));
    for (std::filesystem::path& path : own) path = paths[next++ % paths.size()];
    sample.inputs[input.name] = Prepare(input, *picture, own);
    if (!HasState(&recipe)) sample.pictures = own;
  }
  if (HasFeed(recipe, Feed::kPictureMask)) sample.inputs = InputsOfPictures(model, sample);
  return sample;
}

// A folder of pictures, as the runs that it makes.
class PictureRuns {
 public:
  PictureRuns(const BoundModel& model, std::vector<std::filesystem::path> paths, int64_t most)
      : model_(model), paths_(std::move(paths)) {
    if (model.recipe && !model.recipe->cameras.empty()) FindValues();
    runs_ = Spread(model, episodes_ ? episodes_->steps() : std::ssize(paths_), most);
  }

  int64_t size() const { return std::ssize(runs_); }

  Sample Read(int64_t run) const {
    const int64_t first = runs_[run][0];
    if (!episodes_) return SampleAt(model_, paths_, first, run + 1);
    Sample sample = {Format("'{}'", episodes_->FrameAt(first).filename().string()),
                     episodes_->InputsAt(first)};
    std::vector<TensorInfo> others = model_.fixed.Describe(model_.fixed.inputs);
    std::erase_if(others, [&](const TensorInfo& input) { return sample.inputs.contains(input.name); });
    sample.inputs.merge(GenerateTensors(others, model_.recipe_or_null(), run + 1));
    return sample;
  }

  // What Samples and SampleSource say of a policy's other inputs.
  std::vector<std::string> generated_inputs;
  Findings findings;
  std::string unread_table;

 private:
  // For a policy's inputs that are neither frames nor constants.
  void FindValues() {
    for (const auto& [name, value] : model_.recipe->inputs) {
      if (value.feed == Feed::kPicture || value.feed == Feed::kConstant || value.feed == Feed::kNoise)
        continue;
      std::string cause = "the caller gives it at each step. Give";
      if (value.feed == Feed::kHistory) {
        try {
          if (!episodes_) findings.push_back(Pass("{}", episodes_.emplace(model_, paths_).Describe()));
          continue;
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::kInvalid) throw;
          if (!FindActionTable(paths_[0].parent_path()).empty()) unread_table = error.what();
          cause = Format(
              "{}.\nPut an actions.csv with the frames, whose row N is the action that followed frame N; or "
              "give",
              error.what());
        }
      }
      generated_inputs.push_back(name);
      findings.push_back(Fail(
          "pictures say nothing of '{}', so its range would be made up: {} an .npz file of real samples.",
          name, cause));
    }
  }

  const BoundModel& model_;
  std::vector<std::filesystem::path> paths_;
  std::optional<Episodes> episodes_;
  std::vector<std::vector<int64_t>> runs_;
};

Samples FromPictures(const BoundModel& model, const std::vector<std::filesystem::path>& paths) {
  const PictureRuns runs(model, paths, 0);
  Samples samples = {.generated_inputs = runs.generated_inputs, .unread_table = runs.unread_table};
  for (int64_t run = 0; run < runs.size(); ++run) samples.items.push_back(runs.Read(run));
  return samples;
}

// The recipe's constants need not be in the file.
void AddConstants(const BoundModel& model, NamedTensors& arrays) {
  const Signature& signature = model.signature;
  const auto counted = std::ranges::find_if(
      arrays, [&](const auto& array) { return signature.input_batch_axes.contains(array.first); });
  const int64_t count =
      counted == arrays.end() || counted->second.shape().empty() ? 1 : counted->second.shape()[0];
  for (TensorInfo input : signature.inputs) {
    if (!HasOwnValues(model.recipe_or_null(), input.name) || arrays.contains(input.name)) continue;
    if (signature.input_batch_axes.contains(input.name)) input.shape[0] = count;
    arrays.merge(GenerateTensors({&input, 1}, model.recipe_or_null(), 0));
  }
}

void AddRecords(const BoundModel& model, NamedTensors arrays, int64_t pictures, Samples& samples) {
  if (samples.items[0].pictures.empty())
    ThrowInvalid("a policy's recorded samples must be an .npz file by itself");
  const Signature& signature = model.signature;
  const NamedTensors answers = TakeAnswers(signature, arrays);
  if (!arrays.empty()) {
    AddConstants(model, arrays);
    arrays = BindInputs(signature, arrays);
  }
  if (!arrays.empty() && CountSamples(signature, arrays) != pictures) {
    ThrowInvalid("it has {}, but the folder has {}: save a row for each picture, in their order",
                 Counted(CountSamples(signature, arrays), "row"), Counted(pictures, "picture"));
  }
  for (size_t i = 0; const std::vector<int64_t>& rows : Spread(model, pictures)) {
    Sample& sample = samples.items[i++];
    sample.answers = AnswersFor(signature, answers, pictures, rows);
    if (sample.inputs.size() > 1) sample.inputs = InputsOfPictures(model, sample);
    if (!arrays.empty())
      sample.recorded_input =
          SelectSamples(signature, arrays, rows).at(SolePictureName(model.recipe.value())).Clone();
  }
}

Samples FromArrays(const BoundModel& model, NamedTensors arrays) {
  const Signature& signature = model.signature;
  const NamedTensors answers = TakeAnswers(signature, arrays);
  AddConstants(model, arrays);
  const NamedTensors inputs = BindInputs(signature, arrays);
  const int64_t count = CountSamples(signature, inputs);
  Samples samples;
  for (const std::vector<int64_t>& rows : Spread(model, count)) {
    Sample& sample =
        samples.items.emplace_back(Format("sample {}", rows[0]), SelectSamples(signature, inputs, rows),
                                   AnswersFor(signature, answers, count, rows));
    // Copies let the rest of a large file go.
    for (auto& [name, tensor] : sample.inputs) tensor = tensor.Clone();
  }
  return samples;
}

bool IsDataSet(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) || DescribesDataSet(path);
}

// Returns what a data set's labels say, as text, or why they cannot be read.
std::string DescribeLabels(const BoundModel& model, const std::filesystem::path& path) {
  const TaskScorer* scorer = ScorerOf(model.recipe_or_null());
  if (scorer == nullptr) return {};
  std::string text;
  try {
    const DataSet set = scorer->ReadDataSet(path, ClassesOf(model.recipe.value(), model.signature.outputs));
    for (const Labelled& item : set.items) {
      text += Format("\n{} {} {}", item.index, item.labelled_size.height, item.labelled_size.width);
      for (const TrueBox& box : item.boxes) {
        text += Format(" {} {} {} {} {} {}", box.index, box.xyxy[0], box.xyxy[1], box.xyxy[2], box.xyxy[3],
                       box.is_crowd);
        for (const std::vector<double>& outline : box.outlines)
          text += HashOf(BytesOf(Tensor::From({std::ssize(outline)}, outline)));
        for (const auto& [x, y, visibility] : box.keypoints) text += Format(" {} {} {}", x, y, visibility);
        text += EncodeRuns(box.mask);
      }
      if (!item.mask.empty()) text += HashOf(ReadFile(item.mask));
    }
    if (set.items.empty() || !set.items[0].legend) return text;
    for (const auto& [value, index] : set.items[0].legend->classes) text += Format(" {}:{}", value, index);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return error.what();
  }
  return text;
}

std::vector<std::filesystem::path> PicturesIn(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths = PicturesOfDataSet(folder);
  if (paths.empty())
    ThrowInvalid("there are no pictures in '{}' to use as samples: name another folder, or an .npz file",
                 folder.string());
  return paths;
}

}  // namespace

// By arithmetic and memory, not by the clock, so that a verdict does not depend on how busy a machine is.
int64_t AffordableRuns(const Graph& graph, int64_t most) {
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
      std::clamp(std::min(kFlops / flops, kElements / elements), 2.0, static_cast<double>(most)));
}

std::string Samples::Describe(size_t count) const {
  if (!generated_inputs.empty())
    return Format("{} (with generated values for {})", Counted(static_cast<int64_t>(count), "sample"),
                  QuotedList(generated_inputs));
  return Counted(static_cast<int64_t>(count), generated ? "generated sample" : "sample") +
         (generated ? " (real ones, given with --samples, prove more)" : "");
}

Tensor PrepareAgain(const BoundModel& model, const Sample& sample, const PictureRecipe& recipe) {
  return Prepare(Named(model.signature.inputs, SolePictureName(model.recipe.value()), "input"), recipe,
                 sample.pictures);
}

Samples LoadSamples(const BoundModel& model, const std::filesystem::path& path) {
  if (path.empty()) return Generated(model);
  if (std::vector<Episode> episodes = ReadEpisodesAt(model, path); !episodes.empty()) {
    const auto steps = std::make_shared<EpisodeInputs>(model, std::move(episodes));
    Samples samples = {.episodes = steps};
    for (const std::vector<int64_t>& run : Spread(model, steps->steps()))
      samples.items.push_back({steps->NameOf(run[0]), steps->At(run[0])});
    return samples;
  }
  if (IsDataSet(path)) {
    const std::vector<std::filesystem::path> pictures = PicturesIn(path);
    Samples samples = FromPictures(model, pictures);
    samples.folder = path;
    if (const std::filesystem::path records = path / kRecordsName;
        model.takes_recorded_samples && std::filesystem::exists(records)) {
      NamedTensors arrays = ReadNpz(records);
      WithContext(records.string(),
                  [&] { AddRecords(model, std::move(arrays), std::ssize(pictures), samples); });
    }
    return samples;
  }
  const FileKind kind = KindOfFile(path);
  if (kind == FileKind::kPicture) return FromPictures(model, {path});
  if (kind == FileKind::kVideo) {
    ThrowInvalid("'{}' is a video: give a folder of its frames, which `ffmpeg -i VIDEO frames/%d.png` makes",
                 path.string());
  }
  NamedTensors arrays = ReadNpz(path);
  Samples samples = WithContext(path.string(), [&] { return FromArrays(model, std::move(arrays)); });
  samples.arrays = path;
  return samples;
}

SampleSource OpenSamples(const BoundModel& model, const std::filesystem::path& path, int64_t most) {
  constexpr int64_t kTimesTheGates = 12;
  if (most == 0) most = kTimesTheGates * AffordableRuns(model.fixed);
  if (path.empty()) {
    const auto generate = [&model](int64_t index) {
      return GenerateTensors(model.fixed.Describe(model.fixed.inputs), model.recipe_or_null(), index + 1);
    };
    return {2 * kMostGenerated, generate, true};
  }
  if (std::vector<Episode> episodes = ReadEpisodesAt(model, path); !episodes.empty()) {
    const auto steps = std::make_shared<EpisodeInputs>(model, std::move(episodes));
    const auto runs = Spread(model, steps->steps(), most);
    return {std::ssize(runs), [steps, runs](int64_t index) { return steps->At(runs[index][0]); }};
  }
  if (IsDataSet(path) || KindOfFile(path) == FileKind::kPicture) {
    const std::vector<std::filesystem::path> paths = IsDataSet(path) ? PicturesIn(path) : std::vector{path};
    const PictureRuns runs(model, paths, most);
    return {.count = runs.size(),
            .read = [runs](int64_t index) { return runs.Read(index).inputs; },
            .findings = runs.findings};
  }
  NamedTensors arrays = ReadNpz(path);
  TakeAnswers(model.signature, arrays);
  AddConstants(model, arrays);
  arrays = WithContext(path.string(), [&] { return BindInputs(model.signature, arrays); });
  const auto runs = Spread(model, CountSamples(model.signature, arrays), most);
  return {std::ssize(runs), [&model, arrays, runs](int64_t index) {
            return SelectSamples(model.signature, arrays, runs[index]);
          }};
}

std::string HashOfSamples(const BoundModel& model, const std::filesystem::path& path) {
  if (path.empty()) return {};
  if (!IsDataSet(path)) return HashOf(ReadFile(path));
  std::string hashes =
      std::filesystem::exists(path / kRecordsName) ? HashOf(ReadFile(path / kRecordsName)) : "";
  if (const std::vector<Episode> episodes = ReadEpisodesAt(model, path); !episodes.empty()) {
    for (const Episode& episode : episodes) {
      hashes += HashOf(ReadFile(episode.name)) + HashOf(ReadFile(episode.tensors_file));
      for (const std::filesystem::path& frame : episode.frames | std::views::join)
        hashes += HashOf(ReadFile(frame));
    }
    return HashOf(hashes);
  }
  hashes += DescribeLabels(model, path);
  std::set<std::filesystem::path> folders = {path};
  for (const std::filesystem::path& picture : PicturesIn(path)) {
    hashes += HashOf(ReadFile(picture));
    folders.insert(picture.parent_path());
  }
  for (const std::filesystem::path& folder : folders) {
    if (const std::filesystem::path table = FindActionTable(folder); !table.empty())
      hashes += HashOf(ReadFile(table));
  }
  return HashOf(hashes);
}

}  // namespace assay
