// An .npz file is a ZIP archive of .npy files. Each of those is a signature, a version, the length of
// a header, the header (a Python dictionary), and then the elements.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "assay/tensor.h"
#include "base/element_type.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/npz.h"
#include "base/python_literal.h"
#include "base/text.h"
#include "base/zip.h"

namespace assay {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kSignature = "\x93NUMPY";
constexpr std::string_view kExtension = ".npy";
constexpr size_t kMostDimensions = 64;  // NumPy's own limit.

struct TypeCode {
  std::string_view code;
  DataType type;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"f2", DataType::kFloat16},
    {"f4", DataType::kFloat32},
    {"f8", DataType::kFloat64},
    {"i1", DataType::kInt8},
    {"i2", DataType::kInt16},
    {"i4", DataType::kInt32},
    {"i8", DataType::kInt64},
    {"u1", DataType::kUint8},
    {"u2", DataType::kUint16},
    {"u4", DataType::kUint32},
    {"u8", DataType::kUint64},
    {"b1", DataType::kBool},
});

struct Header {
  DataType type = DataType::kUnknown;
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
};

DataType ParseType(std::string_view code) {
  const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (known != kTypeCodes.end()) return known->type;
  if (code.starts_with('O')) ThrowUnsupported("it holds Python objects; save an array of numbers");
  if (code.starts_with('U') || code.starts_with('S')) {
    ThrowUnsupported("it holds strings; save an array of numbers");
  }
  ThrowUnsupported("its element type '{}' is not supported; save floats, integers or booleans", code);
}

Header ParseHeader(std::string_view text) {
  const PythonLiteral dictionary = WithContext("its header", [&] { return ParsePythonLiteral(text); });
  const PythonLiteral& description = dictionary.At("descr");
  if (description.is_container) ThrowUnsupported("it holds records; save each field as an array");
  Header header = {ParseType(Trimmed(description.text, "<>|=")), description.text.starts_with('>'),
                   dictionary.At("fortran_order").text == "True"};
  const PythonLiteral& shape = dictionary.At("shape");
  // Python 2 wrote an L after a long integer.
  for (const PythonLiteral& size : shape.items)
    header.shape.push_back(ToNumber<int64_t>(Trimmed(size.text, "L")).value_or(-1));
  if (!shape.is_container || header.shape.size() > kMostDimensions ||
      std::ranges::any_of(header.shape, [](int64_t size) { return size < 0; }))
    ThrowInvalid("its header's shape is not a tuple of sizes");
  return header;
}

// Removes `count` bytes from the front of `bytes`, and returns them.
std::string_view Take(std::string_view& bytes, size_t count) {
  if (bytes.size() < count) ThrowInvalid("its header is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

void SwapByteOrder(Tensor& tensor) {
  const std::span<std::byte> bytes = tensor.bytes();
  const size_t width = SizeOf(tensor.type());
  for (size_t at = 0; at < bytes.size(); at += width) std::ranges::reverse(bytes.subspan(at, width));
}

// `source` has the right shape, but its first index varies fastest.
Tensor ToRowMajor(const Tensor& source) {
  AxisOrder order = RowMajor(static_cast<int>(source.shape().size()));
  std::ranges::reverse(order);
  return source.size() == 0 ? source : Materialize(source, Layout::Dense(source.shape(), order));
}

Tensor DecodeArray(std::string_view bytes) {
  if (!bytes.starts_with(kSignature)) ThrowInvalid("it is not a NumPy array");
  bytes.remove_prefix(kSignature.size());
  const int version = static_cast<unsigned char>(Take(bytes, 2)[0]);
  if (version < 1 || version > 3)
    ThrowUnsupported("version {} of the .npy format is not supported; save it with an older NumPy", version);
  const std::string_view length_field = Take(bytes, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_field.data(), length_field.size());
  const Header header = ParseHeader(Take(bytes, length));

  Tensor tensor = Tensor::FromBytes(header.type, header.shape, std::as_bytes(std::span(bytes)));
  if (header.big_endian) SwapByteOrder(tensor);
  if (header.type == DataType::kBool) {
    // NumPy takes any other byte as true, but in a C++ bool it is undefined.
    for (std::byte& value : tensor.bytes()) value = std::min(value, std::byte{1});
  }
  return header.column_major ? ToRowMajor(tensor) : tensor;
}

// `description` is the element type as NumPy spells it, such as "<f4".
std::string EncodeHeader(std::string_view description, const Shape& shape) {
  if (shape.size() > kMostDimensions) ThrowUnsupported("it has more dimensions than NumPy allows");
  std::string dimensions;
  for (const int64_t dimension : shape) dimensions += Format("{},", dimension);
  std::string header =
      Format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", description, dimensions);

  // The format pads the header so that the elements start at a multiple of 64 bytes.
  constexpr size_t kBlock = 64;
  constexpr size_t kPrefix = kSignature.size() + 4;
  header.append(kBlock - 1 - ((kPrefix + header.size()) % kBlock), ' ').push_back('\n');

  std::string bytes(kSignature);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return bytes + header;
}

std::string EncodeHeader(DataType type, const Shape& shape) {
  const auto* known = std::ranges::find(kTypeCodes, type, &TypeCode::type);
  if (known == kTypeCodes.end()) ThrowInvalid("it has no element type");
  return EncodeHeader(Format("{}{}", SizeOf(type) == 1 ? '|' : '<', known->code), shape);
}

// NumPy holds text as UTF-32, padded with zeros to the longest.
std::string EncodeTexts(std::span<const std::string> texts) {
  std::vector<std::u32string> wide;
  size_t longest = 1;
  for (const std::string& text : texts)
    longest = std::max(longest, wide.emplace_back(std::filesystem::path(text).u32string()).size());
  std::string bytes = EncodeHeader(Format("<U{}", longest), {std::ssize(texts)});
  for (std::u32string& text : wide) {
    text.resize(longest);
    bytes.append(reinterpret_cast<const char*>(text.data()), longest * sizeof(char32_t));
  }
  return bytes;
}

std::string EncodeArray(const Tensor& tensor) {
  std::string bytes = EncodeHeader(tensor.type(), tensor.shape());
  bytes += BytesOf(tensor);
  return bytes;
}

NamedTensors ReadArrays(const ZipReader& archive, const std::filesystem::path& path) {
  archive.RequireModestSize();
  NamedTensors tensors;
  for (const std::string& member : archive.names()) {
    if (!member.ends_with(kExtension)) RefuseFile(path, FileKind::kZip, "a NumPy .npz file");
    const std::string name = member.substr(0, member.size() - kExtension.size());
    const std::string bytes = archive.Read(member);
    tensors[name] = WithContext(Format("array '{}' of '{}'", name, path.string()), [&] {
      return WithAdvice("save it again with numpy.savez", [&] { return DecodeArray(bytes); });
    });
  }
  return tensors;
}

}  // namespace

NamedTensors ReadNpz(const std::filesystem::path& path) {
  const std::string start = ReadFileStart(path, 4096);
  const FileKind kind = KindOfBytes(start);
  // With no arrays, the archive is only its closing record.
  if (kind != FileKind::kNpz && kind != FileKind::kZip && !start.starts_with("PK\x05\x06")) {
    RefuseFile(path, kind, "a NumPy .npz file");
  }
  return ReadArrays(ZipReader(path), path);
}

NamedTensors ParseNpz(std::string_view bytes, const std::string& name) {
  return ReadArrays(ZipReader(bytes, name), name);
}

Tensor ReadNpy(const std::filesystem::path& path) {
  std::string bytes = ReadFile(path);
  if (bytes.ends_with(kOwnMark)) bytes.resize(bytes.size() - kOwnMark.size());
  return WithContext(path.string(), [&] {
    return WithAdvice("save it again with numpy.save", [&] { return DecodeArray(bytes); });
  });
}

std::string EncodeNpy(const Tensor& tensor) { return EncodeArray(tensor).append(kOwnMark); }

void WriteNpzWithTexts(const std::filesystem::path& path, const std::string& tensor_name,
                       const Tensor& tensor, const std::string& texts_name,
                       std::span<const std::string> texts) {
  const std::array arrays = {EncodeArray(tensor), EncodeTexts(texts)};
  const std::vector<ZipMember> members = {{tensor_name + std::string(kExtension), arrays[0]},
                                          {texts_name + std::string(kExtension), arrays[1]}};
  WriteZip(path, members, kOwnMark);
}

void WriteStreamedNpz(const std::filesystem::path& path, std::span<const StreamedArray> arrays) {
  std::vector<StreamedZipMember> members;
  for (const auto& [info, row] : arrays) {
    const std::string header = EncodeHeader(info.type, info.shape);
    const uint64_t row_bytes = ElementCount({info.shape.begin() + 1, info.shape.end()}) * SizeOf(info.type);
    members.push_back({info.name + std::string(kExtension), header.size() + (info.shape[0] * row_bytes),
                       [header, &row](int64_t piece) {
                         return piece == 0 ? header : std::string(BytesOf(row(piece - 1)));
                       }});
  }
  WriteStreamedZip(path, members);
}

void WriteNpz(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::vector<std::string> arrays;
  arrays.reserve(tensors.size());  // The members point into it.
  std::vector<ZipMember> members;
  for (const auto& [name, tensor] : tensors) {
    arrays.push_back(WithContext(Format("array '{}'", name), [&] { return EncodeArray(tensor); }));
    members.push_back({name + std::string(kExtension), arrays.back()});
  }
  WriteZip(path, members, kOwnMark);
}

}  // namespace assay
