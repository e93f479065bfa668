// FormatCsv.
#include "datasets/csv.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "results/formats.h"

namespace assay {
namespace {

// Each cell's column and text.
using NamedCells = std::vector<std::pair<std::string, std::string>>;

template <typename Scored>
NamedCells ScoredCells(const Scored& one) {
  return {{"name", TextCell(one.label)},
          {"class", Format("{}", one.index)},
          {"confidence", Format("{}", one.score)}};
}

NamedCells BoxCells(const Box& box) {
  NamedCells cells = ScoredCells(box);
  const auto add = [&](std::string column, auto value) {
    cells.emplace_back(std::move(column), Format("{}", value));
  };
  for (size_t i = 0; const char* column : {"x1", "y1", "x2", "y2"}) add(column, box.xyxy.at(i++));
  if (box.track) add("track_id", *box.track);
  if (box.rotated) {
    for (int number = 1; const auto& [x, y] : CornersOf(*box.rotated)) {
      add(Format("corner{}_x", number), x);
      add(Format("corner{}_y", number++), y);
    }
  }
  for (int number = 1; const auto& [x, y, score] : box.keypoints) {
    add(Format("keypoint{}_x", number), x);
    add(Format("keypoint{}_y", number), y);
    add(Format("keypoint{}_score", number++), score);
  }
  if (!box.mask.runs.empty()) cells.emplace_back("rle", TextCell(EncodeRuns(box.mask)));
  return cells;
}

// Rows that gain columns as they come.
class GrowingTable {
 public:
  explicit GrowingTable(std::vector<std::string> columns) : columns_(std::move(columns)) {}

  void Add(const NamedCells& picture, const NamedCells& found) {
    std::vector<std::string> row(columns_.size());
    for (const NamedCells* cells : {&picture, &found}) {
      for (const auto& [column, text] : *cells) {
        const auto place = static_cast<size_t>(std::ranges::find(columns_, column) - columns_.begin());
        if (place == columns_.size()) columns_.push_back(column);
        row.resize(columns_.size());
        row[place] = text;
      }
    }
    rows_.emplace_back(Join(row, ","), row.size());
  }

  std::string Text() const {
    std::string text = Join(columns_, ",") + '\n';
    for (const auto& [row, count] : rows_) text += row + std::string(columns_.size() - count, ',') + '\n';
    return text;
  }

 private:
  std::vector<std::string> columns_;
  std::vector<std::pair<std::string, size_t>> rows_;  // With the number of cells in each.
};

}  // namespace

std::string FormatCsv(std::span<const NamedResult> results, const std::filesystem::path& folder) {
  std::vector<std::string> columns = {"file", "image_width", "image_height", "name", "class", "confidence"};
  if (!results.empty() && results[0].frame) columns.insert(columns.begin() + 1, "frame");
  if (!results.empty() && TraitsOf(results[0].result.task).has_boxes)
    columns.insert(columns.end(), {"x1", "y1", "x2", "y2"});
  GrowingTable table(std::move(columns));
  for (const auto& [file, frame, result] : results) {
    RequireFormat(result.task, ResultFormat::kCsv);
    NamedCells picture = {{"file", TextCell(PathFromFolder(folder, file))},
                          {"image_width", Format("{}", result.transform.picture_width)},
                          {"image_height", Format("{}", result.transform.picture_height)}};
    if (frame) picture.emplace_back("frame", Format("{}", *frame));
    for (const ClassScore& one : result.classes) table.Add(picture, ScoredCells(one));
    for (const Box& box : result.boxes) table.Add(picture, BoxCells(box));
    if (result.classes.empty() && result.boxes.empty()) table.Add(picture, {});
  }
  return table.Text();
}

}  // namespace assay
