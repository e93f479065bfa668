// ParseRecipe: TOML to a Recipe, refusing whatever would otherwise be silently ignored.
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "tasks/recipe.h"
#include "tasks/words.h"

namespace assay {
namespace {

constexpr int kLongestSide = 1 << 15;
constexpr double kLargest = std::numeric_limits<float>::max();

struct Section {
  std::string place;
  std::vector<std::string> keys;
};

struct Sections {
  Section top = {
      "at the top, before any table",
      {"task", "labels", "head", "confidence", "iou", "max_boxes", "input", "inputs", "output", "outputs"}};
  Section input = {
      "under [input] or [inputs.NAME]",
      {"color", "layout", "fit", "filter", "pad", "align", "resize_to", "divide_by", "mean", "std", "size"}};
  Section output = {"under [output] or [outputs.NAME]",
                    {"layout", "values", "threshold", "multi_label", "role", "units", "background"}};
};

// One value of the file, which knows where it is.
class Setting {
 public:
  Setting(std::string_view source, std::string_view key, const toml::node* node)
      : source_(source), key_(key), node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  const toml::node& node() const { return *node_; }
  std::string_view key() const { return key_; }
  std::string Where() const { return Format("{}:{}", source_, node_->source().begin.line); }

  [[noreturn]] void Refuse(std::string_view problem) const { ThrowInvalid("{}: {}", Where(), problem); }

  [[noreturn]] void Need(std::string_view wanted, std::string_view advice = "") const {
    std::ostringstream found;
    found << toml::node_view<const toml::node>(node_);
    Refuse(Format("'{}' must be {}, not {}{}", key_, wanted, node_->is_table() ? "a table" : found.str(),
                  advice));
  }

  void AllowOnlyIf(bool applies, std::string_view condition) const {
    if (node_ != nullptr && !applies) Refuse(Format("'{}' has an effect only with {}", key_, condition));
  }

  Setting operator[](std::string_view key) const { return {source_, key, Table().get(key)}; }

  std::vector<Setting> Members() const {
    std::vector<Setting> members;
    for (const auto& [key, node] : Table()) members.emplace_back(source_, key.str(), &node);
    return members;
  }

  // A list's items, or else the one value.
  std::vector<Setting> Items() const {
    if (!node_->is_array()) return {*this};
    std::vector<Setting> items;
    for (const toml::node& item : *node_->as_array()) items.emplace_back(source_, key_, &item);
    return items;
  }

  std::string Text() const {
    if (!node_->is_string()) Need("text in quotes");
    return node_->as_string()->get();
  }

  bool Flag() const {
    if (!node_->is_boolean()) Need("true or false");
    return node_->as_boolean()->get();
  }

  float Number() const {
    const std::optional<double> value = node_->value<double>();
    if (!value || !(std::abs(*value) <= kLargest)) Need("a finite number");
    return static_cast<float>(*value);
  }

  float Positive() const {
    if (Number() <= 0) Need("above 0");
    return Number();
  }

  float Probability() const {
    if (Number() < 0 || Number() > 1) Need("from 0 to 1");
    return Number();
  }

  int Whole(int least, int most) const {
    const std::optional<int64_t> value = node_->is_number() ? node_->value<int64_t>() : std::nullopt;
    if (!value || *value < least || *value > most) Need(Format("a whole number from {} to {}", least, most));
    return static_cast<int>(*value);
  }

  // Leaves `choice` alone if the key is not written.
  template <typename Choice>
  void Choose(Choice& choice) const {
    if (node_ != nullptr) choice = static_cast<Choice>(IndexIn(WordsFor(choice)));
  }

 private:
  const toml::table& Table() const {
    if (!node_->is_table()) Need("a table");
    return *node_->as_table();
  }

  size_t IndexIn(std::span<const std::string_view> words) const {
    const std::string word = Text();
    const auto found = std::ranges::find(words, word);
    if (found != words.end()) return found - words.begin();
    const std::vector<std::string> known(words.begin(), words.end());
    Need("one of " + QuotedList(known), Suggestion(word, known));
  }

  std::string_view source_;
  std::string_view key_;
  const toml::node* node_;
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
      if (is_in(*other)) member.Refuse(Format("'{}' belongs {}", member.key(), other->place));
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

InputRecipe ReadInput(const Setting& table) {
  RefuseUnknownKeys(table, &Sections::input);
  InputRecipe input;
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

std::vector<std::string> ReadLabelsSetting(const Setting& setting, std::string_view source_name) {
  if (setting.node().is_string()) {
    const std::filesystem::path file = std::filesystem::path(source_name).parent_path() / setting.Text();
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

toml::table ParseToml(std::string_view text, std::string_view source_name) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    ThrowInvalid("{}:{}: this is not valid TOML: {}", source_name, error.source().begin.line,
                 error.description());
  }
}

}  // namespace

Recipe ParseRecipe(std::string_view toml, std::string_view source_name) {
  const toml::table document = ParseToml(toml, source_name);
  const Setting top(source_name, "recipe", &document);
  RefuseUnknownKeys(top, &Sections::top);

  const Setting task = top["task"];
  if (!task)
    top.Refuse(R"(the recipe has no task; start it with task = "classify", "detect", "segment" or "tensor")");
  if (task.Text() == "policy") {
    ThrowUnsupported(R"({}: task = "policy" is not supported; build without a recipe, and run tensors)",
                     task.Where());
  }
  Recipe recipe;
  task.Choose(recipe.task);
  if (const Setting labels = top["labels"]) recipe.labels = ReadLabelsSetting(labels, source_name);
  ReadDetector(top, recipe);

  for (const auto& [name, table] : TensorTables(top["input"], top["inputs"]))
    recipe.inputs[name] = ReadInput(table);
  if (recipe.inputs.empty()) recipe.inputs[kSoleTensor] = {};
  for (const auto& [name, table] : TensorTables(top["output"], top["outputs"])) {
    recipe.outputs[name] = ReadOutput(table, recipe);
  }
  return recipe;
}

}  // namespace assay
