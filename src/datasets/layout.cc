#include "datasets/layout.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// "obj_Val2017_data" is "val2017".
std::string BareSplitName(std::string_view name) {
  std::string bare = Lowercase(name);
  if (bare.starts_with("obj_")) bare.erase(0, bare.find('_') + 1);
  for (const std::string_view ending : {"_data", "_images", "_masks", "_labels"}) {
    if (bare.ends_with(ending)) bare.resize(bare.size() - ending.size());
  }
  return bare;
}

std::string SplitOf(const fs::path& root, const fs::path& picture, bool has_class_folders) {
  const fs::path folder = picture.lexically_relative(root).parent_path();
  for (const fs::path& part : has_class_folders ? folder.parent_path() : folder) {
    if (SplitNamed(part.native()) != DataSplit::kNone) return BareSplitName(part.native());
  }
  return {};
}

}  // namespace

DataSplit SplitNamed(std::string_view name) {
  std::string bare = BareSplitName(name);
  bare.erase(bare.find_last_not_of("0123456789_-") + 1);
  if (bare == "val" || bare == "valid" || bare == "validation") return DataSplit::kValidation;
  if (bare == "test" || bare == "testing") return DataSplit::kTest;
  return bare == "train" || bare == "training" ? DataSplit::kTraining : DataSplit::kNone;
}

std::string KeepOneSplit(const fs::path& root, std::vector<fs::path>& pictures,
                         std::vector<std::string>& warnings, bool has_class_folders) {
  std::map<std::pair<DataSplit, std::string>, std::vector<fs::path>> splits;
  for (const fs::path& picture : pictures) {
    const std::string name = SplitOf(root, picture, has_class_folders);
    splits[{SplitNamed(name), name}].push_back(picture);
  }
  if (splits.empty()) return {};
  const auto [kind, name] = splits.begin()->first;
  // One folder named "train" among others holds trains.
  const bool is_coincidence =
      kind != DataSplit::kValidation && splits.size() == 2 && splits.contains({DataSplit::kNone, ""});
  if (kind == DataSplit::kNone || is_coincidence) return {};
  pictures = std::move(splits.begin()->second);
  splits.erase(splits.begin());
  std::vector<std::string> others;
  for (const auto& [other, own] : splits) {
    if (other.first == kind)
      ThrowInvalid("'{}' has the splits '{}' and '{}': name the folder of the one to score", root.string(),
                   name, other.second);
    others.push_back(Format("{} {}", Counted(std::ssize(own), "picture"),
                            other.second.empty() ? "outside the splits" : Format("of '{}'", other.second)));
  }
  if (!others.empty())
    warnings.push_back(
        Format("only the split '{}' is read, which leaves out {}", name, Join(others, " and ")));
  if (kind == DataSplit::kTraining)
    warnings.emplace_back("there is only a training split, on which a model scores too well");
  return name;
}

fs::path FindNamesFile(const fs::path& folder) {
  for (const fs::path& file : EntriesOf(folder)) {
    const std::string name = Lowercase(file.filename().native());
    if (name == "classes.txt" || name == "_darknet.labels" || name.ends_with(".names")) return file;
  }
  return {};
}

std::vector<fs::path> EntriesOf(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (!entry.path().filename().native().starts_with('.')) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<std::string> LinesOf(const fs::path& file) {
  const std::string text = ReadTextFile(file);
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\n'))
    lines.emplace_back(Trimmed({line.begin(), line.end()}));
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

fs::path PortablePath(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return text;
}

std::vector<std::string> FieldsOf(std::string_view line) {
  std::vector<std::string> fields;
  for (size_t first = line.find_first_not_of(kFieldSeparators); first != std::string_view::npos;) {
    const size_t end = line.find_first_of(kFieldSeparators, first);
    fields.emplace_back(line.substr(first, end - first));
    first = line.find_first_not_of(kFieldSeparators, end);
  }
  return fields;
}

}  // namespace assay
