// Results in the formats that other tools read: YOLO text, COCO's JSON and CSV. `assay eval` reads each back
// as labels. docs/commands.md lists their fields.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "assay/result.h"

namespace assay {

enum class ResultFormat { kYolo, kCoco, kCsv };

// Returns the format of a .txt, .json or .csv file.
std::optional<ResultFormat> ResultFormatOf(const std::filesystem::path& path);

// Throws unless the format can hold the task's results. All three hold boxes, and all but COCO's hold
// classes.
void RequireFormat(Task task, ResultFormat format);

struct NamedResult {
  std::filesystem::path file;    // The picture or the video.
  std::optional<int64_t> frame;  // Of a video, from 0.
  Result result;
};

// Returns the lines of Ultralytics' `save_txt`, without track numbers. `with_scores` is its `save_conf`.
std::string FormatYolo(const Result& result, bool with_scores = false);

// These two name each file by its path from `folder`, where the text is to be saved; or, if `folder` is
// empty, as it is given. The COCO text is a whole data set, whose annotations also have scores.
std::string FormatCoco(std::span<const NamedResult> results, std::span<const std::string> labels,
                       const std::filesystem::path& folder = {});
std::string FormatCsv(std::span<const NamedResult> results, const std::filesystem::path& folder = {});

// Writes text files, and never replaces one that Assay did not write, or that was edited since: it may hold
// labels. These formats have no place for a comment, so a hidden file in each folder, .assay-written, lists
// the checksums of Assay's files.
class ResultFileWriter {
 public:
  // Throws the error that Write would, so that a caller can fail before long work.
  void Check(const std::filesystem::path& path);
  // The file appears whole or not at all. Missing folders are created.
  void Write(const std::filesystem::path& path, std::string_view text);

 private:
  bool IsListed(const std::filesystem::path& path, std::string_view text);

  std::map<std::filesystem::path, std::set<std::string>> checksums_;  // By the file that lists them.
};

}  // namespace assay
