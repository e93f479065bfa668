// The YOLO text, COCO JSON and CSV files of `assay run`.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "assay/result_files.h"
#include "cli/run.h"

namespace assay::cli {

struct SaveFlags {
  bool txt = false;
  bool conf = false;
  bool json = false;
  bool csv = false;

  bool any() const { return txt || conf || json || csv; }
};

class SavedResults {
 public:
  // `output` is what -o names: a folder for the flags' files, or one file in a format that its extension
  // tells. Throws if the engine's results do not fit the format, or a file of another's is in the way.
  SavedResults(const SaveFlags& flags, const std::filesystem::path& output, const EngineInfo& engine);

  bool empty() const { return labels_folder_.empty() && text_.empty() && coco_.empty() && csv_.empty(); }
  // Whether -o names one such file, so that nothing else is to be written.
  bool takes_output() const { return takes_output_; }

  // Names each input's YOLO text file, and throws if one is in the way. Call it before any Add.
  void Plan(std::span<const Job> jobs, bool are_videos);
  // `input` is that of a planned job.
  void Add(const std::filesystem::path& input, std::optional<int64_t> frame, const Result& result);
  // Writes the files that hold all results.
  void Finish();

 private:
  void WriteClassNames();

  std::vector<std::string> labels_;
  bool with_scores_ = false;
  bool has_boxes_ = false;
  bool takes_output_ = false;
  std::filesystem::path labels_folder_;
  std::filesystem::path text_;
  std::filesystem::path coco_;
  std::filesystem::path csv_;
  std::map<std::filesystem::path, std::string> stems_;  // Of each input's text file.
  std::vector<NamedResult> results_;
  ResultFileWriter writer_;
};

}  // namespace assay::cli
