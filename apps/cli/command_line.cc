#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <map>

#include "cli/console.h"

namespace assay::cli {
namespace {

// CLI11 reads "[a,b]" as a list, and gives "{}" and "%%" meanings too, but each may be a file's name.
// No argument can hold a null, so one at the end both hides such a word and can be taken off again.
std::string Shielded(const std::string& word) {
  return word.starts_with('[') || word == "{}" || word == "%%" ? word + '\0' : word;
}

void Take(const Flag& flag, const std::string& word) {
  const std::string name = flag.names.substr(flag.names.rfind(',') + 1);
  if (word.empty()) Refuse("{} is empty: give it a value", name);
  try {
    flag.take(word.substr(0, word.find('\0')));
  } catch (const Error& error) {
    Refuse("{}: {}", name, error.what());
  }
}

void Declare(CLI::App& app, const Flag& flag) {
  const bool positional = !flag.names.starts_with('-');
  if (!positional && flag.value.empty()) {
    app.add_flag_callback(flag.names, [&flag] { flag.take(""); }, flag.help);
    return;
  }
  const CLI::callback_t take_all = [&flag](const CLI::results_t& words) {
    for (const std::string& word : words) Take(flag, word);
    return true;
  };
  CLI::Option* option = app.add_option(flag.names, take_all, flag.help);
  option->type_name(flag.value)->required(positional || flag.required);
  if (flag.repeats) option->take_all();
  if (flag.repeats && positional) option->expected(1, -1)->allow_extra_args();
}

// A flag of Ultralytics', or the start of one of ours, is a better guess than the nearest spelling.
std::string SuggestFlag(const std::string& typed, const std::vector<std::string>& names) {
  static const std::map<std::string, std::string> kOurNames = {{"--imgsz", "--size"},
                                                               {"--half", "--fp16"},
                                                               {"--int8", "--precision"},
                                                               {"--save", "--output"},
                                                               {"--device", "--backend"}};
  const std::string start = kOurNames.contains(typed) ? kOurNames.at(typed) : typed;
  const auto meant =
      std::ranges::find_if(names, [&](const std::string& name) { return name.starts_with(start); });
  return meant == names.end() ? Suggestion(typed, names) : Format(" (did you mean '{}'?)", *meant);
}

void RequireKnownFlags(const Usage& usage, const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const std::string& word : app.remaining()) {
    const std::string name = word.substr(0, word.find('='));
    if (name.starts_with('-') && name != "--")
      Refuse("there is no flag '{}'{}; see `{} --help`", name, SuggestFlag(name, names), usage.command);
  }
}

}  // namespace

Flag DataSetPythonFlag(std::string& python) {
  return {"--python", "PROGRAM", "For a LeRobot data set: the Python that has pyarrow and av", Into(python)};
}

Flag JsonFlag(bool& json) { return {"--json", "", "Print JSON, one object a line", Sets(json)}; }

void AddTileFlags(std::optional<Tiling>& tiling, std::vector<Flag>& flags) {
  const auto own = [&tiling]() -> Tiling& { return tiling ? *tiling : tiling.emplace(); };
  flags.insert(
      flags.end(),
      {{"--tile", "", "Run a large picture as overlapping tiles, and join their boxes or masks",
        [own](const std::string&) { own(); }},
       {"--tile-size", "N", "Tile, with this longer side in the picture's pixels (default: the network's)",
        [own](const std::string& text) { own().size = ParseWhole(text, 32); }},
       {"--tile-overlap", "25%", "Tile, with this overlap (default: 25%)", [own](const std::string& text) {
          own().overlap = static_cast<float>(ParseShare(text));
          if (own().overlap > 0.75F) Refuse("'{}' is above 75%", text);
        }}});
}

Flag ThreadsFlag(int& threads) {
  constexpr int kMostThreads = 1024;
  return {"--threads", "N", "Threads to compute on (default, or 0: the cores that this process may use)",
          [&threads](const std::string& text) { threads = ParseWhole(text, 0, kMostThreads); }};
}

bool ParseFlags(const Usage& usage, const std::vector<Flag>& flags, Words words) {
  CLI::App app(usage.summary, usage.command);
  for (const Flag& flag : flags) Declare(app, flag);

  std::vector<std::string> last_first(words.rbegin(), words.rend());
  for (std::string& word : last_first) word = Shielded(word);
  try {
    app.parse(last_first);
  } catch (const CLI::CallForHelp&) {
    for (const std::string& line : Lines(app.help())) PrintLine(line);
    PrintLine("");
    PrintLine("EXAMPLE:");
    PrintLine(Format("  {} {}", usage.command, usage.example));
    return false;
  } catch (const CLI::ParseError& error) {
    RequireKnownFlags(usage, app);
    Refuse("{}; see `{} --help`", error.what(), usage.command);
  }
  return true;
}

}  // namespace assay::cli
