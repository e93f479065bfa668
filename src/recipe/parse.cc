// ParseRecipe: TOML to a Recipe, refusing whatever would otherwise be silently ignored.
#include "recipe/picture_keys.h"
#include "recipe/recipe.h"
#include "recipe/value_keys.h"
#include "tasks/keys.h"
#include "tasks/task.h"

namespace assay {
namespace {

using Keys = std::vector<std::string>;
using Section = Keys RecipeKeys::*;

// Returns the task's own keys for that kind of table, after those that every task has.
Keys KeysOf(Task task, Section section) {
  const RecipeKeys shared = {.top = {"task", "labels", "input", "inputs", "output", "outputs"},
                             .input = PictureKeys()};
  Keys keys = shared.*section;
  if (section == &RecipeKeys::top && TraitsOf(task).draws()) keys.emplace_back("keep_tensors");
  std::ranges::copy(RunnerOf(task).keys().*section, std::back_inserter(keys));
  return keys;
}

// A key that belongs in another table, or to another task, is told apart from a misspelt one.
void RefuseUnknownKeys(const Setting& table, Task task, Section section) {
  const std::array<std::pair<Section, std::string_view>, 3> places = {
      {{&RecipeKeys::top, "at the top, before any table"},
       {&RecipeKeys::input, "under [input] or [inputs.NAME]"},
       {&RecipeKeys::output, "under [output] or [outputs.NAME]"}}};
  for (const Setting& member : table.Members()) {
    const auto is_key_of = [&](Task one, Section place) {
      return std::ranges::count(KeysOf(one, place), member.key()) > 0;
    };
    if (is_key_of(task, section)) continue;
    for (const auto& [other, place] : places) {
      if (is_key_of(task, other)) member.Refuse(Format("'{}' belongs {}", member.key(), place));
    }
    Keys tasks;
    for (int index = 0; const std::string& name : TaskNames()) {
      if (is_key_of(static_cast<Task>(index++), section)) tasks.push_back(Format("\"{}\"", name));
    }
    member.AllowOnlyIf(tasks.empty(), Format("task = {}", Join(tasks, " or ")));
    member.RequireKeyAmong(KeysOf(task, section));
  }
}

// TOML reads [inputs.observation.state] as one table in another, but it means the name "observation.state".
void AddTables(const std::string& name, const Setting& table, std::map<std::string, Setting>& tables) {
  const std::vector<Setting> members = table.Members();
  const auto is_table = [](const Setting& member) { return member.node().is_table(); };
  if (!members.empty() && std::ranges::all_of(members, is_table)) {
    for (const Setting& member : members) AddTables(Format("{}.{}", name, member.key()), member, tables);
  } else if (std::ranges::any_of(members, is_table) || !tables.emplace(name, table).second) {
    table.Refuse(
        Format("'{}' is both a tensor's name and part of another: put each whole name in quotes", name));
  }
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
    AddTables(std::string(member.key()), member, tables);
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

Feed ReadFeed(const Setting& table, Task task) {
  std::vector<Feed> feeds = RunnerOf(task).keys().feeds;
  if (feeds.empty() || !table["feed"]) return Feed::kPicture;
  feeds.insert(feeds.begin(), Feed::kPicture);
  std::vector<std::string_view> words;
  words.reserve(feeds.size());
  for (const Feed feed : feeds) words.push_back(WordFor(feed));
  return feeds[table["feed"].IndexIn(words)];
}

void ReadInput(const std::string& name, const Setting& table, Recipe& recipe) {
  const auto add = [&](const std::string& tensor, const InputRecipe& input) {
    if (!recipe.inputs.emplace(tensor, input).second)
      table.Refuse(Format("input '{}' is fed twice: list it in one table only", tensor));
  };
  const Feed feed = ReadFeed(table, recipe.task);
  if (HasState(&recipe)) {
    for (const char* key : {"steps", "terms", "from"}) {
      if (!table["feed"] && table[key])
        table.Refuse(Format(R"(an input without a feed is a picture, which has no '{}': set feed = "{}")",
                            key, std::string_view(key == std::string_view("from") ? "state" : "tensor")));
    }
    for (const Setting& list : {table["mean"], table["std"]}) {
      if (!table["feed"] && list && list.Items().size() != 1 && list.Items().size() != 3)
        table.Refuse(
            Format(R"(an input without a feed is a picture, but '{}' has {} numbers: set feed = "tensor")",
                   list.key(), list.Items().size()));
    }
  }
  if (feed != Feed::kPicture) {
    add(name, ReadValueInput(name, table, feed));
    return;
  }
  RefuseUnknownKeys(table, recipe.task, &RecipeKeys::input);
  Keys frames;
  for (const Setting& item : table["frames"] ? table["frames"].Items() : std::vector<Setting>())
    frames.push_back(item.Text());
  if (frames.empty()) frames = {name};
  for (const std::string& frame : frames) add(frame, {.picture = ReadPictureRecipe(table)});
  if (HasState(&recipe)) recipe.cameras[name] = frames;
}

}  // namespace

Recipe ParseRecipe(std::string_view toml, std::string_view source_name, bool is_file) {
  const toml::table document = ParseToml(toml, source_name);
  const Setting top({source_name, is_file}, "recipe", &document);
  Recipe recipe;
  if (const Setting task = top["task"]) {
    recipe.task = static_cast<Task>(task.IndexIn(TaskNames()));
  } else {
    top.Refuse(Format(R"(the recipe has no task; start it with task = "NAME", for one of {})",
                      QuotedList(TaskNames())));
  }
  RefuseUnknownKeys(top, recipe.task, &RecipeKeys::top);
  const TaskRunner& runner = RunnerOf(recipe.task);
  if (const Setting labels = top["labels"]) recipe.labels = ReadLabelsSetting(labels);
  recipe.settings = runner.ReadSettings(top);
  if (const Setting keeps = top["keep_tensors"]) recipe.keep_tensors = keeps.Flag();
  for (const auto& [name, table] : TensorTables(top["input"], top["inputs"])) ReadInput(name, table, recipe);
  if (!HasFeed(recipe, Feed::kPicture) && !HasState(&recipe)) recipe.inputs[kSoleTensor] = {};
  for (const auto& [name, table] : TensorTables(top["output"], top["outputs"])) {
    RefuseUnknownKeys(table, recipe.task, &RecipeKeys::output);
    recipe.outputs.emplace(name, runner.ReadOutput(table, recipe));
  }
  return recipe;
}

}  // namespace assay
