#include "recipe/value_keys.h"

#include "base/file_kind.h"
#include "base/npz.h"
#include "tasks/keys.h"
#include "tasks/scores.h"

namespace assay {
namespace {

constexpr int kMostHistorySteps = 1 << 16;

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

Term ReadTerm(const Setting& table, int steps) {
  for (const Setting& member : table.Members())
    member.RequireKeyAmong({"name", "feed", "size", "steps", "joints", "offset", "scale", "clip"});
  Term term = {.steps = table["steps"] ? table["steps"].Whole(1, kMostHistorySteps) : steps};
  term.is_last_action = table["feed"] && table["feed"].IndexIn(WordList("tensor", "last_action")) == 1;
  term.name = table["name"] ? table["name"].Text() : term.is_last_action ? "last_action" : "";
  if (term.name.empty()) table.Refuse("a term needs a 'name', by which the caller gives it");
  if (const Setting size = table["size"]) term.size = size.Whole(1, std::numeric_limits<int>::max());
  table["joints"].AllowOnlyIf(!term.is_last_action, R"(feed = "tensor")");
  if (const Setting joints = table["joints"]) term.has_joints = joints.Flag();
  if (const Setting offset = table["offset"]) term.offset = offset.Numbers();
  if (const Setting scale = table["scale"]) term.scale = scale.Numbers();
  if (const Setting clip = table["clip"]) {
    const std::vector<float> ends = clip.Numbers();
    if (ends.size() != 2 || ends[0] >= ends[1]) clip.Need("[LOW, HIGH]");
    term.clip = {ends[0], ends[1]};
  }
  return term;
}

void ReadObservation(const Setting& table, InputRecipe& input) {
  History& history = input.history;
  if (const Setting steps = table["steps"]) history.steps = steps.Whole(1, kMostHistorySteps);
  table["order"].Choose(history.order);
  table["start"].Choose(history.start);
  table["layout"].Choose(history.layout);
  if (const Setting terms = table["terms"]) {
    if (!terms.node().is_array() || terms.Items().empty()) terms.Need("a list of tables, one for each term");
    for (const Setting& term : terms.Items()) input.terms.push_back(ReadTerm(term, history.steps));
  }
  const bool has_past = input.LongestHistory() > 1;
  for (const char* key : {"order", "start"}) table[key].AllowOnlyIf(has_past || table["steps"], "'steps'");
  table["layout"].AllowOnlyIf(!input.terms.empty(), "'terms'");
  for (const char* key : {"mean", "std"}) {
    if (table[key] && !input.terms.empty())
      table[key].Refuse(Format("an input of terms has no '{}': give each term an offset and a scale", key));
  }
  if (has_past && input.terms.size() > 1 && !table["layout"])
    table.Refuse(
        R"(say how the history is laid out: layout = "by_frame" if each step's terms lie together, as in legged_gym, or "by_term" if each term's steps do, as in Isaac Lab and mjlab)");
  if (history.layout == HistoryLayout::kByFrame &&
      std::ranges::adjacent_find(input.terms, std::not_equal_to(), &Term::steps) != input.terms.end())
    table.Refuse(R"(its terms differ in their steps, which needs layout = "by_term")");
}

std::string TermLine(const Term& term) {
  std::string lines = Format("name = {}\n", QuotedForToml(term.name));
  if (term.is_last_action) lines += "feed = \"last_action\"\n";
  if (term.size > 0) lines += Format("size = {}\n", term.size);
  if (term.steps > 1) lines += Format("steps = {}\n", term.steps);
  if (term.has_joints) lines += "joints = true\n";
  if (term.offset != Term().offset) lines += NumberLine("offset", term.offset);
  if (term.scale != Term().scale) lines += NumberLine("scale", term.scale);
  if (term.clip) lines += NumberLine("clip", *term.clip);
  lines.pop_back();
  std::string line;
  for (const char letter : lines) line += letter == '\n' ? ", " : std::string(1, letter);
  return Format("  {{{}}},\n", line);
}

std::string ObservationLines(const InputRecipe& input) {
  const History& history = input.history;
  const bool has_past = input.LongestHistory() > 1;
  std::string text = has_past ? ChoiceLine("order", history.order) + ChoiceLine("start", history.start) : "";
  if (input.terms.empty())
    return (has_past ? Format("steps = {}\n", history.steps) : "") + text +
           NormalizationLines(input.normalization);
  text += ChoiceLine("layout", history.layout) + "terms = [\n";
  for (const Term& term : input.terms) text += TermLine(term);
  return text + "]\n";
}

}  // namespace

InputRecipe ReadValueInput(const std::string& name, const Setting& table, Feed feed) {
  std::vector<std::string> keys = {"feed"};
  if (feed == Feed::kTensor)
    keys.insert(keys.end(), {"mean", "std", "steps", "order", "start", "layout", "terms"});
  if (feed == Feed::kHistory) keys.emplace_back("rest");
  if (feed == Feed::kConstant) keys.emplace_back("value");
  if (feed == Feed::kState) keys.emplace_back("from");
  for (const Setting& member : table.Members()) member.RequireKeyAmong(keys);
  InputRecipe input = {.feed = feed, .normalization = ReadNormalization(table)};
  if (feed == Feed::kTensor) ReadObservation(table, input);
  if (feed == Feed::kHistory) input.values = table["rest"] ? table["rest"].Numbers() : std::vector{0.0F};
  if (feed == Feed::kConstant) input.values = ReadConstant(name, table);
  if (table["from"]) input.from = table["from"].Text();
  return input;
}

std::string ValueLines(const InputRecipe& input) {
  if (input.feed == Feed::kTensor) return ObservationLines(input);
  if (!input.from.empty()) return Format("from = {}\n", QuotedForToml(input.from));
  return NumberLine(input.feed == Feed::kHistory ? "rest" : "value", input.values);
}

}  // namespace assay
