#include "fuzz/readers.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "assay/bench.h"
#include "assay/policy.h"
#include "backends/run_on_cpu.h"
#include "base/files.h"
#include "base/npz.h"
#include "base/process.h"
#include "base/zip.h"
#include "builder/stages.h"
#include "datasets/action_table.h"
#include "datasets/layout.h"
#include "engine/generate.h"
#include "lowering/hailo/compiler_files.h"
#include "media/video_log.h"
#include "recipe/recipe.h"
#include "server/infer.h"
#include "tasks/decode.h"
#include "tasks/detect/detect.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// A valid file may ask for minutes of honest work, which would find nothing.
constexpr int64_t kMostElementsRun = 1 << 16;

fs::path Scratch() {
  static const TemporaryFolder kFolder;
  return kFolder.path();
}

fs::path Saved(const std::string& name, std::string_view bytes) {
  fs::create_directories((Scratch() / name).parent_path());
  std::ofstream(Scratch() / name, std::ios::binary) << bytes;
  return Scratch() / name;
}

bool IsSmall(Shape shape) {
  std::ranges::replace(shape, kOpen, 1);
  return ElementCount(shape) <= kMostElementsRun;
}

void ReadNpzFile(std::string_view bytes) { ParseNpz(bytes, "a.npz"); }

// In an archive of our making, as no mutation gets past a checksum.
void ReadArray(std::string_view bytes) {
  WriteZip(Scratch() / "a.npz", std::vector<ZipMember>{{"a.npy", bytes}});
  ReadNpz(Scratch() / "a.npz").at("a").As(DataType::kFloat32);
}

void ReadPictureFile(std::string_view bytes) { ReadMask({.mask = Saved("picture", bytes)}, 3); }

void UseRecipe(const Recipe& recipe) {
  const std::vector<TensorInfo> picture = {{"image", DataType::kFloat32, {1, 3, 32, 32}}};
  const std::vector<TensorInfo> policy = {{"images", DataType::kFloat32, {1, 3, 3, 8, 8}},
                                          {"action_history", DataType::kFloat32, {1, 2, 2}}};
  const std::map<Task, Shape> shapes = {{Task::kDetect, {1, 6, 21}}, {Task::kSegment, {1, 2, 8, 8}}};
  std::vector<TensorInfo> outputs = {
      {"output", DataType::kFloat32, shapes.contains(recipe.task) ? shapes.at(recipe.task) : Shape{1, 2}}};
  if (recipe.task == Task::kDetect && Detector(recipe).head == Head::kCorners)
    outputs = {{"boxes", DataType::kFloat32, {1, 5, 4}}, {"scores", DataType::kFloat32, {1, 5, 2}}};

  const std::vector<TensorInfo>& inputs = recipe.task == Task::kPolicy ? policy : picture;
  const Recipe bound = BindRecipe(recipe, inputs, outputs);
  // An engine holds it as text, so one that does not come back could be built but never loaded.
  try {
    BindRecipe(ParseRecipe(FormatRecipe(bound), "its recipe"), inputs, outputs);
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
  GenerateTensors(inputs, &bound, 0);
  if (recipe.task != Task::kPolicy)
    DecodeResult(bound, GenerateTensors(outputs, nullptr, 0), {32, 32, 32, 32}, {});
}

void ReadRecipe(std::string_view bytes) { UseRecipe(LoadRecipe(Saved("recipe.toml", bytes))); }

// Lines of KEY=VALUE.
void ReadMetadata(std::string_view bytes) {
  std::map<std::string, std::string> metadata;
  std::istringstream lines{std::string(bytes)};
  for (std::string key; std::getline(lines, key, '=');) std::getline(lines, metadata[key]);
  if (const std::optional<Recipe> recipe = RecipeFromMetadata(metadata)) UseRecipe(*recipe);
}

void ReadOnnx(std::string_view bytes) {
  const BindResult bound = BindModel(Saved("model.onnx", bytes), {}, "model.onnx");
  if (bound.failure) return;
  const Graph& fixed = bound.model.fixed;
  const auto is_small = [](const Value& value) { return !value.shape || IsSmall(*value.shape); };
  if (!std::ranges::all_of(fixed.values, is_small)) return;

  const NamedTensors named = GenerateTensors(fixed.Describe(fixed.inputs), nullptr, 0);
  std::vector<Tensor> inputs;
  for (const ValueId id : fixed.inputs) inputs.push_back(named.at(fixed.values[id].name));
  RunOnCpu(bound.model.graph, inputs);
}

void UseEngine(const fs::path& path) {
  const Engine engine(path, {.threads = 1, .warn = [](const std::string&) {}, .always_replays = true});
  const EngineInfo& info = engine.info();
  if (info.batch.opt > 8 || !std::ranges::all_of(info.inputs, IsSmall, &TensorInfo::shape)) return;
  engine.Run(GenerateInputs(engine, info.batch.opt));
  const Picture picture = GeneratePicture(9, 7, 0);
  if (info.task != Task::kPolicy) {
    DrawResult(picture, engine.Run(picture));
    return;
  }
  Policy policy(engine);
  std::vector<float> action(policy.action_size());
  policy.Step(picture, action);
}

void ReadEngine(std::string_view bytes) { UseEngine(Saved("a.assay", bytes)); }

// In place of the manifest of the released engine whose model it names.
void ReadManifest(std::string_view bytes) {
  using Members = std::map<std::string, std::string>;
  static const auto kByModel = [] {
    std::map<std::string, Members> engines;
    for (const fs::path& released : fs::directory_iterator("tests/cli/released")) {
      const ZipReader archive(released);
      Members& members = engines[ParseManifest(archive.Read("manifest.json")).pipeline.model_hash];
      for (const std::string& name : archive.names()) members[name] = archive.Read(name);
    }
    return engines;
  }();
  for (const auto& [hash, contents] : kByModel) {
    if (bytes.find(hash) == std::string::npos) continue;
    std::vector<ZipMember> members;
    for (const auto& [name, content] : contents)
      members.push_back({name, name == "manifest.json" ? bytes : content});
    WriteZip(Scratch() / "a.assay", members);
    UseEngine(Scratch() / "a.assay");
  }
}

Precompiled NpuTarget() {
  return {"hailo8", {{"a", "net/input_layer1", "a"}, {"b", "", "b"}}, {{"y", "", "y"}}};
}

void ReadHarLayers(std::string_view bytes) {
  Precompiled target = NpuTarget();
  MatchHar(ParseHarLayers(bytes), target);
}

void ReadHef(std::string_view bytes) {
  Precompiled target = NpuTarget();
  target.file = bytes;
  ExamineHef(target);
}

// Beside one picture, a.jpg.
void ReadLabelled(const std::string& name, Task task, bool gives_folder, std::string_view bytes) {
  const fs::path file = Saved(name, bytes);
  Saved(fs::path(name).replace_filename("a.jpg"), "");
  const Recipe recipe = {task};
  ScorerOf(&recipe)->ReadDataSet(gives_folder ? file.parent_path() : file, {{"cat", "great white shark"}, 2});
}

void ReadClassList(std::string_view bytes) { ReadLabelled("list/labels.txt", Task::kClassify, false, bytes); }
void ReadYolo(std::string_view bytes) { ReadLabelled("yolo/a.txt", Task::kDetect, true, bytes); }
void ReadCoco(std::string_view bytes) { ReadLabelled("coco/boxes.json", Task::kDetect, false, bytes); }
void ReadTable(std::string_view bytes) { ReadLabelled("table/boxes.csv", Task::kInstances, false, bytes); }
void ReadYaml(std::string_view bytes) {
  Saved("yaml/a.txt", "1 0.5 0.5 0.2 0.2\n");
  Saved("yaml/list.txt", "./a.jpg\n");
  // An entry that leaves the folder could have the whole disk listed.
  const DataYaml yaml = ReadDataYaml(Saved("yaml/data.yaml", bytes));
  for (const DataYaml::Entry& split : yaml.splits) {
    for (const fs::path& source : split.sources) {
      if (!source.native().starts_with(Scratch().native())) return;
    }
  }
  ReadLabelled("yaml/data.yaml", Task::kDetect, false, bytes);
}

void ReadFiftyOne(std::string_view bytes) {
  Saved("fiftyone/data/a.jpg", "");
  ReadLabelled("fiftyone/labels.json", Task::kClassify, true, bytes);
}

// CVAT's if it has a colon, and otherwise Roboflow's.
void ReadMaskLegend(std::string_view bytes) {
  const std::string name =
      bytes.find(':') == std::string_view::npos ? "roboflow/_classes.csv" : "cvat/labelmap.txt";
  Saved(fs::path(name).replace_filename("a_mask.png"), "");
  ReadLabelled(name, Task::kSegment, true, bytes);
}

void ReadVideoLog(std::string_view bytes) {
  VideoLog log;
  std::istringstream lines{std::string(bytes)};
  for (std::string line; std::getline(lines, line);) log.Add(line);
}

void ReadClassNames(std::string_view bytes) { ReadLabels(Saved("names.txt", bytes)); }

void ReadActionTable(std::string_view bytes) {
  ParseActions(ReadTextFile(Saved("actions.csv", bytes)), std::vector<std::string>{"shoulder", "elbow"});
}

// The JSON ends at the first null, and binary tensors follow that.
void ReadRequest(std::string_view bytes) {
  server::Request request = {.body = std::string(bytes)};
  if (const size_t end = bytes.find('\0'); end != std::string::npos) {
    request.json_length = std::to_string(end);
    request.body.erase(end, 1);
  }
  const server::InferRequest parsed = server::ParseInferRequest(request, {.outputs = {{"x"}}});
  if (parsed.inputs.contains("x")) server::InferReply("model", parsed, parsed.inputs, {});
}

}  // namespace

const std::map<std::string, Reader>& Readers() {
  static const std::map<std::string, Reader> kReaders = {{"actions", ReadActionTable},
                                                         {"class_list", ReadClassList},
                                                         {"class_names", ReadClassNames},
                                                         {"coco", ReadCoco},
                                                         {"csv_labels", ReadTable},
                                                         {"data_yaml", ReadYaml},
                                                         {"engine", ReadEngine},
                                                         {"fiftyone", ReadFiftyOne},
                                                         {"har", ReadHarLayers},
                                                         {"hef", ReadHef},
                                                         {"manifest", ReadManifest},
                                                         {"mask_legend", ReadMaskLegend},
                                                         {"metadata", ReadMetadata},
                                                         {"npy", ReadArray},
                                                         {"npz", ReadNpzFile},
                                                         {"onnx", ReadOnnx},
                                                         {"picture", ReadPictureFile},
                                                         {"recipe", ReadRecipe},
                                                         {"request", ReadRequest},
                                                         {"video_log", ReadVideoLog},
                                                         {"yolo", ReadYolo}};
  return kReaders;
}

void ReadOrRefuse(Reader reader, std::string_view bytes) {
  try {
    reader(bytes);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
  } catch (const std::bad_alloc&) {
    return;  // Each front end has a message for that.
  }
}

}  // namespace assay
