#include "results/formats.h"

#include "base/error.h"
#include "base/files.h"

namespace assay {

std::optional<ResultFormat> ResultFormatOf(const std::filesystem::path& path) {
  const std::string extension = ExtensionOf(path);
  if (extension == ".txt") return ResultFormat::kYolo;
  if (extension == ".json") return ResultFormat::kCoco;
  if (extension == ".csv") return ResultFormat::kCsv;
  return std::nullopt;
}

void RequireFormat(Task task, ResultFormat format) {
  const TaskTraits traits = TraitsOf(task);
  if (traits.has_boxes || (traits.has_classes && format != ResultFormat::kCoco)) return;
  if (traits.has_classes)
    ThrowInvalid("COCO's JSON holds boxes, and '{}' results have none: save CSV or YOLO text", NameOf(task));
  ThrowInvalid(
      "YOLO text, COCO's JSON and CSV hold boxes or classes, and '{}' results have neither: "
      "`assay run -o FOLDER` saves them as {} files",
      NameOf(task), std::string_view(traits.has_mask ? "PNG" : "NumPy"));
}

std::string PathFromFolder(const std::filesystem::path& folder, const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (folder.empty() || !fs::is_regular_file(file, ignored)) return file;
  // A picture that is a link keeps its own name.
  const fs::path real = fs::weakly_canonical(fs::absolute(file).parent_path()) / file.filename();
  return real.lexically_relative(fs::weakly_canonical(fs::absolute(folder)));
}

}  // namespace assay
