#include "lowering/hailo/compiler_files.h"

#include <array>
#include <map>

#include "base/file_kind.h"

namespace assay {
namespace {

// A magic number, a version and the size of a protobuf message, big-endian. More follows, by version.
constexpr size_t kCommonHeader = 12;
constexpr std::array<size_t, 4> kHeaderSizes = {32, 28, 44, 56};

uint64_t BigEndianAt(std::string_view bytes, size_t offset, size_t size = 4) {
  uint64_t value = 0;
  for (const char byte : bytes.substr(offset, size)) value = (value << 8) | static_cast<uint8_t>(byte);
  return value;
}

// From version 1 on, the weights follow the message.
uint64_t BytesOfWeights(std::string_view file, uint64_t version) {
  const uint64_t more = version == 3 ? BigEndianAt(file, 32, 8) : 0;
  return version == 0 ? 0 : BigEndianAt(file, version == 1 ? 16 : 20, 8) + more;
}

// The message opens with its own header, whose first field is the chip. Protobuf leaves out a zero.
std::string ArchitectureOf(std::string_view message) {
  static const std::map<int, std::string> kChips = {{0, "hailo8"},   {1, "hailo8"},    {2, "hailo8"},
                                                    {3, "hailo8l"},  {4, "hailo15m"},  {5, "hailo10h"},
                                                    {6, "hailo15l"}, {103, "hailo10h"}};
  constexpr char kFirstMessage = 0x0A;
  constexpr char kFirstNumber = 0x08;
  size_t at = 1;
  while (at < message.size() && static_cast<uint8_t>(message[at]) > INT8_MAX) ++at;
  if (!message.starts_with(kFirstMessage) || at + 2 >= message.size()) return {};
  const auto chip = kChips.find(message[at] != 0 && message[at + 1] == kFirstNumber ? message[at + 2] : 0);
  return chip == kChips.end() ? "" : chip->second;
}

}  // namespace

Finding ExamineHef(const Precompiled& target) {
  const std::string_view file = target.file;
  const bool is_hef = KindOfBytes(file.substr(0, kCommonHeader)) == FileKind::kHef;
  if (is_hef && file.size() < kCommonHeader) ThrowInvalid("it is cut short: copy it again");
  if (!is_hef || BigEndianAt(file, 4) >= kHeaderSizes.size())
    return Warn("the HEF's header is of a kind that Assay does not know, so only the board can check it");
  const size_t start = kHeaderSizes[BigEndianAt(file, 4)];
  const size_t size = BigEndianAt(file, 8);
  if (file.size() < start + size || file.size() - start - size < BytesOfWeights(file, BigEndianAt(file, 4)))
    ThrowInvalid("it is cut short: copy it again");

  const std::string_view message = file.substr(start, size);
  const std::string architecture = ArchitectureOf(message);
  if (!architecture.empty() && architecture != target.architecture) {
    ThrowInvalid("it is for a {}, but --hw-arch is {}: compile it for that chip, or change the flag",
                 architecture, target.architecture);
  }
  for (const StreamInfo& input : target.inputs) {
    if (message.find(input.stream) != std::string_view::npos) continue;
    ThrowInvalid(
        "it has no stream '{}' for '{}', so it is from other weights, another size or other samples: compile "
        "what --prepare-only writes",
        input.stream, input.tensor);
  }
  if (architecture.empty())
    return Warn("the HEF names a chip that Assay does not know, so the board must check it");
  return Pass("the HEF is for a {}, and has a stream for each input", architecture);
}

}  // namespace assay
