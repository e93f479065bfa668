#include "graph/read_steps.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/memory.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

using Tensors = std::vector<onnx::TensorProto*>;

// By reflection, so that no place is missed from which ONNX Runtime would read a file itself.
void CollectExternal(google::protobuf::Message& message, Tensors& tensors) {
  if (auto* tensor = google::protobuf::DynamicCastMessage<onnx::TensorProto>(&message)) {
    if (tensor->data_location() == onnx::TensorProto::EXTERNAL) tensors.push_back(tensor);
    return;
  }
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) CollectExternal(*access.MutableMessage(&message, field), tensors);
    for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i)
      CollectExternal(*access.MutableRepeatedMessage(&message, field, i), tensors);
  }
}

Tensors ExternalTensors(onnx::ModelProto& model) {
  Tensors tensors;
  CollectExternal(model, tensors);
  return tensors;
}

std::string Entry(const onnx::TensorProto& tensor, std::string_view key) {
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return "";
}

std::optional<size_t> NumberEntry(const onnx::TensorProto& tensor, std::string_view key) {
  const std::string text = Entry(tensor, key);
  if (text.empty()) return std::nullopt;
  size_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    ThrowInvalid("the weight '{}' has the {} '{}', which is no count of bytes: export the model again",
                 tensor.name(), key, text);
  }
  return number;
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

[[noreturn]] void RefuseOutside(const onnx::TensorProto& tensor) {
  ThrowInvalid(
      "the weight '{}' is in '{}', which is outside the model's folder: save the model again, with its data "
      "beside it",
      tensor.name(), Entry(tensor, "location"));
}

[[noreturn]] void RefuseRepeats(uint64_t bytes) {
  ThrowUnsupported(
      "its weights name the same external data over and over, and would take {} MB: export the model again",
      bytes >> 20);
}

// One spelling for each file.
std::string LocationOf(const onnx::TensorProto& tensor) {
  const std::string location = Entry(tensor, "location");
  const fs::path path = fs::path(location).lexically_normal();
  if (path.is_absolute() || (!path.empty() && *path.begin() == "..") ||
      location.find('\0') != std::string::npos)
    RefuseOutside(tensor);
  return path;
}

struct Piece {
  onnx::TensorProto* tensor;
  std::string file;
  size_t offset;
  size_t length;

  void Inline(std::string_view bytes) const {
    tensor->mutable_raw_data()->assign(bytes.substr(offset, length));
    tensor->clear_external_data();
    tensor->clear_data_location();
  }
};

std::vector<Piece> PiecesOf(onnx::ModelProto& model, const std::map<std::string, std::string>& files) {
  uint64_t stored = 0;
  for (const auto& [name, bytes] : files) stored += bytes.size();
  uint64_t total = 0;
  std::vector<Piece> pieces;
  for (onnx::TensorProto* tensor : ExternalTensors(model)) {
    const std::string location = LocationOf(*tensor);
    const auto file = files.find(location);
    if (file == files.end())
      ThrowInvalid("the external data file '{}' is missing: build the engine again", location);
    const std::string& bytes = file->second;
    const size_t offset = NumberEntry(*tensor, "offset").value_or(0);
    const size_t available = bytes.size() - std::min(offset, bytes.size());
    const size_t natural = ElementCount({tensor->dims().begin(), tensor->dims().end()}) *
                           SizeOf(static_cast<DataType>(tensor->data_type()));
    const size_t length = NumberEntry(*tensor, "length").value_or(natural > 0 ? natural : available);
    if (offset > bytes.size() || length > available) {
      ThrowInvalid(
          "the external data file '{}' is cut short: it has {} bytes, and the weight '{}' needs {} from {}; "
          "copy it again",
          location, bytes.size(), tensor->name(), length, offset);
    }
    pieces.push_back({tensor, location, offset, length});
    total += length;
  }
  if (total > MostUnpackedBytes(stored)) RefuseRepeats(total);
  return pieces;
}

}  // namespace

std::map<std::string, std::string> ReadExternalData(onnx::ModelProto& model, const fs::path& path) {
  // A download cache links both the model and its data into one store, which then counts as its folder.
  const fs::path folder = fs::canonical(fs::absolute(path).parent_path());
  const fs::path store = fs::weakly_canonical(path).parent_path();
  std::map<std::string, std::string> files;
  std::set<fs::path> targets;
  uint64_t repeated = 0;  // Such a cache also links equal files to one.
  for (const onnx::TensorProto* tensor : ExternalTensors(model)) {
    const std::string location = LocationOf(*tensor);
    if (files.contains(location)) continue;
    std::error_code ignored;
    const fs::path target = fs::weakly_canonical(folder / location, ignored);
    if (!IsWithin(target, folder) && !IsWithin(target, store)) RefuseOutside(*tensor);
    if (!fs::is_regular_file(target, ignored)) {
      ThrowInvalid(
          "its weights are in the external data file '{}', which is missing: put it beside the model",
          location);
    }
    if (!targets.insert(target).second) repeated += fs::file_size(target);
    if (repeated > kUnpackedBytesAlwaysAllowed / 2) RefuseRepeats(repeated);
    files[location] = ReadFile(target);
  }
  return files;
}

void InlineExternalData(onnx::ModelProto& model, const std::map<std::string, std::string>& files) {
  for (const Piece& piece : PiecesOf(model, files)) piece.Inline(files.at(piece.file));
}

// Pieces may overlap, so only what lies before the next one's start is freed.
void InlineAndFreeExternalData(onnx::ModelProto& model, std::map<std::string, std::string> files) {
  std::vector<Piece> pieces = PiecesOf(model, files);
  std::ranges::sort(pieces, {}, &Piece::offset);
  std::map<std::string, size_t> freed;
  for (const Piece& piece : pieces) {
    std::string& bytes = files.at(piece.file);
    const size_t start = std::exchange(freed[piece.file], piece.offset);
    DiscardPages(std::span(bytes).subspan(start, piece.offset - start));
    piece.Inline(bytes);
  }
}

void InlineNestedData(onnx::ModelProto& model, const std::map<std::string, std::string>& files) {
  google::protobuf::RepeatedPtrField<onnx::TensorProto> weights;
  weights.Swap(model.mutable_graph()->mutable_initializer());
  // ONNX Runtime's shape inference cannot read a shape, a list of axes or a scale that is external.
  constexpr int64_t kMostInlineElements = 128;
  const auto small = std::stable_partition(
      weights.pointer_begin(), weights.pointer_end(), [](const onnx::TensorProto* weight) {
        return ElementCount({weight->dims().begin(), weight->dims().end()}) > kMostInlineElements;
      });
  for (auto count = weights.pointer_end() - small; count > 0; --count)
    model.mutable_graph()->mutable_initializer()->AddAllocated(weights.ReleaseLast());
  InlineExternalData(model, files);
  for (onnx::TensorProto& weight : weights) {
    if (weight.data_location() != onnx::TensorProto::EXTERNAL) continue;
    const std::string location = LocationOf(weight);
    for (auto& entry : *weight.mutable_external_data()) {
      if (entry.key() == "location") entry.set_value(location);
    }
  }
  while (!weights.empty()) model.mutable_graph()->mutable_initializer()->AddAllocated(weights.ReleaseLast());
}

}  // namespace assay
