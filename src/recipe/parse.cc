// ParseRecipe: TOML to a Recipe, refusing whatever would otherwise be silently ignored.
#include "base/file_kind.h"
#include "base/npz.h"
#include "tasks/recipe.h"
#include "tasks/scores.h"
#include "tasks/setting.h"
#include "tasks/toml.h"

namespace assay {
namespace {

constexpr int kLongestSide = 1 << 15;

struct Section {
  std::string place;
  std::vector<std::string> keys;
};

struct Sections {
  Section top = {
      "at the top, before any table",
      {"task", "labels", "head", "confidence", "iou", "max_boxes", "input", "inputs", "output", "outputs"}};
  Section input = {"under [input] or [inputs.NAME]",
                   {"color", "layout", "fit", "filter", "across_first", "pad", "align", "resize_to",
                    "divide_by", "mean", "std", "size"}};
  Section output = {"under [output] or [outputs.NAME]",
                    {"layout", "values", "threshold", "multi_label", "role", "units", "background"}};
  // A policy has these in their place.
  Section camera = {"", [this] {
                      std::vector<std::string> keys = input.keys;
                      keys.insert(keys.end(), {"feed", "frames"});
                      return keys;
                    }()};
  Section tensor = {"", {"feed", "mean", "std"}};
  Section history = {"", {"feed", "rest"}};
  Section constant = {"", {"feed", "value"}};
  Section action = {"", {"mean", "std", "low", "high"}};
};

void RefuseUnknownKeys(const Setting& table, const Section Sections::* which) {
  const Sections sections;
  const Section& own = sections.*which;
  for (const Setting& member : table.Members()) {
    const auto is_in = [&](const Section& section) {
      return std::ranges::count(section.keys, member.key()) > 0;
    };
    if (is_in(own)) continue;
    for (const Section* other : {&sections.top, &sections.input, &sections.output}) {
      if (!own.place.empty() && is_in(*other))
        member.Refuse(Format("'{}' belongs {}", member.key(), other->place));
    }
    member.Refuse(Format("unknown key '{}'{}; the keys here are {}", member.key(),
                         Suggestion(member.key(), own.keys), QuotedList(own.keys)));
  }
}

template <typename T, typename Read>
void ReadPerChannel(const Setting& setting, int channels, std::array<T, 3>& values, const Read& read) {
  if (!setting) return;
  const std::vector<Setting> items = setting.Items();
  if (items.size() != 1 && items.size() != values.size()) setting.Need("one number, or a list of three");
  for (size_t i = 0; i < values.size(); ++i) values[i] = read(items[i % items.size()]);
  if (channels == 1 && (values[0] != values[1] || values[0] != values[2]))
    setting.Need("one number for a gray input");
}

PictureRecipe ReadInput(const Setting& table, const Section Sections::* section) {
  RefuseUnknownKeys(table, section);
  PictureRecipe input;
  table["color"].Choose(input.color);
  table["layout"].Choose(input.layout);
  table["fit"].Choose(input.fit);
  table["filter"].Choose(input.filter);
  table["align"].Choose(input.align);

  const bool pads = input.fit == Fit::kLetterbox || input.fit == Fit::kFitHeight;
  for (const char* key : {"pad", "align"})
    table[key].AllowOnlyIf(pads, R"(fit = "letterbox" or "fit_height")");
  table["resize_to"].AllowOnlyIf(input.fit == Fit::kCenterCrop, R"(fit = "center_crop")");

  const int channels = ChannelsOf(input);
  ReadPerChannel(table["pad"], channels, input.pad, [](const Setting& item) { return item.Whole(0, 255); });
  ReadPerChannel(table["mean"], channels, input.mean, [](const Setting& item) { return item.Number(); });
  ReadPerChannel(table["std"], channels, input.std, [](const Setting& item) { return item.Positive(); });
  table["across_first"].AllowOnlyIf(input.filter != Filter::kOpenCvLinear, "a Pillow filter");
  if (const Setting order = table["across_first"]) input.across_first = order.Flag();
  if (const Setting side = table["resize_to"]) input.resize_to = side.Whole(1, kLongestSide);
  if (const Setting divisor = table["divide_by"]) input.divide_by = divisor.Positive();
  if (const Setting size = table["size"]) {
    const std::vector<Setting> sides = size.Items();
    if (sides.empty() || sides.size() > 2) size.Need("[height, width]");
    input.size =
        Size{.height = sides.front().Whole(1, kLongestSide), .width = sides.back().Whole(1, kLongestSide)};
  }
  return input;
}

OutputRecipe ReadOutput(const Setting& table, const Recipe& recipe) {
  RefuseUnknownKeys(table, &Sections::output);
  const bool detects = recipe.task == Task::kDetect;
  const bool corners = detects && recipe.head == Head::kCorners;
  table["threshold"].AllowOnlyIf(!detects, R"(task = "segment"; a detector has 'confidence', at the top)");
  table["multi_label"].AllowOnlyIf(recipe.task == Task::kClassify || corners,
                                   R"(task = "classify" or head = "corners")");
  table["role"].AllowOnlyIf(corners, R"(head = "corners")");
  table["units"].AllowOnlyIf(detects && recipe.head != Head::kYoloX, "a detector whose head is not yolox");
  table["background"].AllowOnlyIf(detects, R"(task = "detect")");

  OutputRecipe output = DefaultOutput(recipe.task);
  table["layout"].Choose(output.layout);
  table["values"].Choose(output.values);
  table["role"].Choose(output.role);
  table["units"].Choose(output.units);
  if (output.values == Values::kIndices && recipe.task != Task::kSegment) {
    table["values"].Refuse(R"(values = "indices" is only for task = "segment")");
  }
  if (const Setting threshold = table["threshold"]) output.threshold = threshold.Probability();
  if (const Setting multi_label = table["multi_label"]) output.multi_label = multi_label.Flag();
  if (const Setting index = table["background"])
    output.background = index.Whole(0, std::numeric_limits<int>::max());
  return output;
}

// The tables under `plural` by name, or the one table `singular` as kSoleTensor.
std::map<std::string, Setting> TensorTables(const Setting& singular, const Setting& plural) {
  if (singular && plural) {
    singular.Refuse(Format("write [{}] or [{}.NAME], not both", singular.key(), plural.key()));
  }
  if (singular) return {{kSoleTensor, singular}};
  std::map<std::string, Setting> tables;
  if (!plural) return tables;
  for (const Setting& member : plural.Members()) {
    if (!member.node().is_table()) {
      member.Refuse(Format("'{}' belongs under [{}.NAME], or under [{}] if the model has only one",
                           member.key(), plural.key(), singular.key()));
    }
    tables.emplace(member.key(), member);
  }
  return tables;
}

std::vector<std::string> ReadLabelsSetting(const Setting& setting) {
  if (setting.node().is_string()) {
    const std::filesystem::path file = setting.File();
    return WithContext(setting.Where(), [&] { return ReadLabels(file); });
  }
  if (!setting.node().is_array()) setting.Need("a list of names, or a file's name");
  std::vector<std::string> labels;
  for (const Setting& item : setting.Items()) labels.push_back(item.Text());
  return labels;
}

void ReadDetector(const Setting& top, Recipe& recipe) {
  for (const char* key : {"head", "confidence", "iou", "max_boxes"}) {
    top[key].AllowOnlyIf(recipe.task == Task::kDetect, R"(task = "detect")");
  }
  top["head"].Choose(recipe.head);
  if (const Setting confidence = top["confidence"]) recipe.confidence = confidence.Probability();
  if (const Setting iou = top["iou"]) recipe.iou = iou.Probability();
  if (const Setting most = top["max_boxes"])
    recipe.max_boxes = most.Whole(1, std::numeric_limits<int>::max());
}

Normalization ReadNormalization(const Setting& table) {
  Normalization normalization;
  if (const Setting mean = table["mean"]) normalization.mean = mean.Numbers();
  if (const Setting deviation = table["std"]) normalization.std = deviation.Numbers(&Setting::Positive);
  return normalization;
}

// Numbers, an .npy file, or an .npz file with an array of the input's name, or with only one.
std::vector<float> ReadConstant(const std::string& name, const Setting& table) {
  const Setting value = table["value"];
  if (!value) table.Refuse("a constant needs a 'value': numbers, or the name of an .npy or .npz file");
  if (!value.node().is_string()) return value.Numbers();
  const std::filesystem::path file = value.File();
  const NamedTensors arrays = WithContext(value.Where(), [&] {
    return KindOfFile(file) == FileKind::kNpy ? NamedTensors{{name, ReadNpy(file)}} : ReadNpz(file);
  });
  const auto found = arrays.size() == 1 ? arrays.begin() : arrays.find(name);
  if (found == arrays.end())
    value.Refuse(Format("'{}' has no array '{}', but {}: save it under that name", file.string(), name,
                        QuotedList(NamesOf(arrays))));
  const Tensor floats = found->second.As(DataType::kFloat32);
  if (floats.size() == 0 || !AllFinite(floats.values<float>()))
    value.Refuse(Format("'{}' must hold finite numbers", file.string()));
  return {floats.values<float>().begin(), floats.values<float>().end()};
}

void ReadPolicyInput(const std::string& name, const Setting& table, Recipe& recipe) {
  Feed feed = Feed::kPicture;
  table["feed"].Choose(feed);
  const auto claim = [&](const std::string& input) {
    if (recipe.inputs.contains(input) || recipe.policy.values.contains(input))
      table.Refuse(Format("input '{}' is fed twice: list it in one table only", input));
  };
  if (feed == Feed::kPicture) {
    const PictureRecipe input = ReadInput(table, &Sections::camera);
    std::vector<std::string>& frames = recipe.policy.cameras[name];
    for (const Setting& item : table["frames"] ? table["frames"].Items() : std::vector<Setting>())
      frames.push_back(item.Text());
    if (frames.empty()) frames = {name};
    for (const std::string& frame : frames) {
      claim(frame);
      recipe.inputs[frame] = input;
    }
    return;
  }
  claim(name);
  ValueRecipe& value = recipe.policy.values[name] = {feed};
  if (feed == Feed::kTensor) {
    RefuseUnknownKeys(table, &Sections::tensor);
    value.normalization = ReadNormalization(table);
  } else if (feed == Feed::kHistory) {
    RefuseUnknownKeys(table, &Sections::history);
    value.values = table["rest"] ? table["rest"].Numbers() : std::vector{0.0F};
  } else {
    RefuseUnknownKeys(table, &Sections::constant);
    value.values = ReadConstant(name, table);
  }
}

void ReadAction(const std::string& name, const Setting& table, PolicyRecipe& policy) {
  if (!policy.action.empty())
    table.Refuse("a policy has one output for its action, so it takes one [outputs.NAME] table");
  RefuseUnknownKeys(table, &Sections::action);
  policy.action = name;
  policy.normalization = ReadNormalization(table);
  if (const Setting low = table["low"]) policy.low = low.Numbers();
  if (const Setting high = table["high"]) policy.high = high.Numbers();
}

}  // namespace

Recipe ParseRecipe(std::string_view toml, std::string_view source_name, bool is_file) {
  const toml::table document = ParseToml(toml, source_name);
  const Setting top({source_name, is_file}, "recipe", &document);
  RefuseUnknownKeys(top, &Sections::top);

  const Setting task = top["task"];
  if (!task)
    top.Refuse(
        R"(the recipe has no task; start it with task = "classify", "detect", "segment", "policy" or "tensor")");
  Recipe recipe;
  task.Choose(recipe.task);
  if (const Setting labels = top["labels"]) recipe.labels = ReadLabelsSetting(labels);
  ReadDetector(top, recipe);
  if (recipe.task == Task::kPolicy) {
    for (const auto& [name, table] : TensorTables(top["input"], top["inputs"]))
      ReadPolicyInput(name, table, recipe);
    for (const auto& [name, table] : TensorTables(top["output"], top["outputs"]))
      ReadAction(name, table, recipe.policy);
    return recipe;
  }

  for (const auto& [name, table] : TensorTables(top["input"], top["inputs"]))
    recipe.inputs[name] = ReadInput(table, &Sections::input);
  if (recipe.inputs.empty()) recipe.inputs[kSoleTensor] = {};
  for (const auto& [name, table] : TensorTables(top["output"], top["outputs"])) {
    recipe.outputs[name] = ReadOutput(table, recipe);
  }
  return recipe;
}

}  // namespace assay
