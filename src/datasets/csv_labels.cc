// ReadCsvLabels: the table that FormatCsv writes, also after a spreadsheet has saved it again.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "datasets/csv.h"
#include "datasets/layout.h"
#include "media/pixels.h"
#include "media/run_lengths.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

using CsvColumns = std::map<std::string, size_t>;

CsvColumns ColumnsNamedBy(const CsvLine& header) {
  CsvColumns columns;
  for (size_t place = 0; const std::string& cell : header.cells) columns.emplace(Lowercase(cell), place++);
  return columns;
}

bool IsResultsHeader(const CsvLine& line) {
  const CsvColumns columns = ColumnsNamedBy(line);
  return columns.contains("file") && (columns.contains("x1") || columns.contains("confidence"));
}

// The header decides, as a title may stand above it.
char SeparatorOfHeader(std::string_view text) {
  for (const auto part : std::views::split(text, '\n')) {
    std::string line(part.begin(), part.end());
    std::erase(line, '"');
    for (const char separator : {',', ';', '\t'}) {
      if (std::ranges::any_of(SplitCsv(line, separator), IsResultsHeader)) return separator;
    }
  }
  return ',';
}

// One line's cells, by their columns' names.
class CsvRecord {
 public:
  CsvRecord(const CsvColumns& columns, const CsvLine& line) : columns_(columns), line_(line) {}

  std::string Text(const std::string& column) const {
    const auto found = columns_.find(column);
    return found == columns_.end() || found->second >= line_.cells.size()
               ? ""
               : TextIn(line_.cells[found->second]);
  }

  bool Has(const std::string& column) const { return !Text(column).empty(); }

  float Number(const std::string& column) const {
    constexpr double kLargest = 1e9;
    if (!Has(column)) ThrowInvalid("it has no '{}', which this engine is scored on: fill it in", column);
    const std::optional<double> value = NumberIn(Text(column), std::nullopt);
    if (!value || !(std::abs(*value) < kLargest))
      ThrowInvalid("its '{}' is '{}', which is not a number: correct it", column, Text(column));
    return static_cast<float>(*value);
  }

  Size PictureSize() const {
    const Size size = {.height = static_cast<int>(Number("image_height")),
                       .width = static_cast<int>(Number("image_width"))};
    RequirePictureSize(size.width, size.height);
    return size;
  }

 private:
  const CsvColumns& columns_;
  const CsvLine& line_;
};

TrueBox BoxInRecord(const CsvRecord& record, LabelKind kind) {
  TrueBox box = {
      .xyxy = {record.Number("x1"), record.Number("y1"), record.Number("x2"), record.Number("y2")}};
  if (box.xyxy[2] < box.xyxy[0] || box.xyxy[3] < box.xyxy[1])
    ThrowInvalid("its box ends before it starts: x1, y1, x2 and y2 are the left, top, right and bottom");
  if (kind == LabelKind::kOutlines) {
    if (!record.Has("rle")) ThrowInvalid("it has no 'rle', and this engine is scored on masks: fill it in");
    const Size size = record.PictureSize();
    box.mask = {size.width, size.height, DecodeRuns(record.Text("rle"))};
    ObjectRuns(box.mask);
  } else if (kind == LabelKind::kRotated) {
    std::vector<double>& corners = box.outlines.emplace_back();
    for (int number = 1; number <= 4; ++number) {
      for (const char axis : {'x', 'y'})
        corners.push_back(record.Number(Format("corner{}_{}", number, axis)));
    }
  } else if (kind == LabelKind::kKeypoints) {
    for (int number = 1; number == 1 || record.Has(Format("keypoint{}_score", number)); ++number) {
      const auto value = [&](std::string_view part) {
        return record.Number(Format("keypoint{}_{}", number, part));
      };
      box.keypoints.push_back({value("x"), value("y"), value("score")});
    }
  }
  return box;
}

fs::path PictureInRecord(const CsvRecord& record, const fs::path& folder) {
  if (record.Has("frame"))
    ThrowInvalid("it is of a video's frame, and only pictures are scored: run a folder of frames");
  const std::string name = record.Text("file");
  std::error_code ignored;
  for (const fs::path& picture : {folder / name, folder / PortablePath(name), folder / "images" / name}) {
    if (fs::is_regular_file(picture, ignored))
      return fs::weakly_canonical(picture.parent_path()) / picture.filename();
  }
  ThrowInvalid("there is no picture '{}': its path starts at the table's folder, or at images/ there", name);
}

// Gathers the lines of each picture into one item.
class CsvLabelReader {
 public:
  CsvLabelReader(const fs::path& file, const Classes& classes, std::optional<LabelKind> kind)
      : folder_(fs::absolute(file).parent_path()),
        classes_(classes),
        kind_(kind),
        set_{Format("the table {}", file.filename().string())} {}

  void Add(const CsvRecord& record) {
    const fs::path picture = PictureInRecord(record, folder_);
    const bool is_background = !record.Has("name") && !record.Has("class") && !record.Has("x1");
    const int index = is_background ? kUnknownClass : ClassIn(record);
    if (!kind_ && index == kUnknownClass) return;
    const auto [place, is_new] = places_.emplace(picture, set_.items.size());
    if (is_new) set_.items.push_back({.picture = picture});
    Labelled& item = set_.items[place->second];
    if (index == kUnknownClass) return;
    if (kind_) {
      if (record.Has("image_width")) item.labelled_size = record.PictureSize();
      item.boxes.push_back(BoxInRecord(record, *kind_));
      item.boxes.back().index = index;
    } else if (const float score = record.Has("confidence") ? record.Number("confidence") : 1;
               is_new || score > best_scores_[picture]) {
      best_scores_[picture] = score;
      item.index = index;
    }
  }

  DataSet Finish() {
    NoteUnknownClasses(unknown_, set_);
    return std::move(set_);
  }

 private:
  // The name decides, as it does in every format. The number tells two classes of one name apart.
  int ClassIn(const CsvRecord& record) {
    const std::string name = record.Text("name");
    const std::optional<int> number = Classes().Find(record.Text("class"));
    const std::vector<std::string>& labels = classes_.labels;
    if (name.empty() || (labels.empty() && number))
      return classes_.Require(record.Text("class"), "its class");
    if (number && *number >= 0 && *number < std::ssize(labels) && labels[*number] == name) return *number;
    if (classes_.Find(name)) return classes_.Require(name, "its name");
    ++unknown_[name];
    return kUnknownClass;
  }

  fs::path folder_;
  const Classes& classes_;
  std::optional<LabelKind> kind_;
  DataSet set_;
  std::map<fs::path, size_t> places_;
  std::map<fs::path, float> best_scores_;
  std::map<std::string, int> unknown_;
};

}  // namespace

DataSet ReadCsvLabels(const fs::path& path, const Classes& classes, std::optional<LabelKind> kind) {
  const fs::path file = fs::is_directory(path) ? path / "predictions.csv" : path;
  if (ExtensionOf(file) != ".csv" || !fs::exists(file)) return {};
  const std::string text = ReadTextFile(file);
  const char separator = SeparatorOfHeader(text);
  const std::vector<CsvLine> lines = WithContext(file.string(), [&] { return SplitCsv(text, separator); });
  const auto header = std::ranges::find_if(lines, IsResultsHeader);
  if (header == lines.end() && !kind) return {};
  if (header == lines.end())
    ThrowInvalid("'{}' has no header with the columns file, name, x1, y1, x2 and y2: add one", file.string());
  const CsvColumns columns = ColumnsNamedBy(*header);
  if (!kind && columns.contains("x1"))
    ThrowInvalid("'{}' holds boxes, and this engine is scored on a class for each picture: give those",
                 file.string());
  CsvLabelReader reader(file, classes, kind);
  for (const CsvLine& line : std::span(header + 1, lines.end())) {
    WithContext(Format("{}:{}", file.string(), line.number), [&] {
      if (line.cells.size() > header->cells.size())
        ThrowInvalid("it has {} cells, and the header {}: quote a cell that holds a '{}'", line.cells.size(),
                     header->cells.size(), separator);
      if (line.cells != header->cells) reader.Add({columns, line});
    });
  }
  DataSet set = reader.Finish();
  if (set.items.empty())
    ThrowInvalid("'{}' has no line with a class of this engine: check both", file.string());
  return set;
}

}  // namespace assay
