// Files written by NumPy itself are tried in tests/cli/test_run_tensors.py.
#include "assay/tensor.h"
#include "base/files.h"
#include "base/zip.h"
#include "support/testing.h"

namespace assay {
namespace {

using std::string_literals::operator""s;
using testing::ElementsAre;

Tensor ReadMember(const std::string& bytes) {
  const TemporaryFolder folder;
  WriteZip(folder / "in.npz", std::vector<ZipMember>{{"x.npy", bytes}});
  return ReadNpz(folder / "in.npz").at("x");
}

std::string Array(const std::string& type, const std::string& shape, const std::string& elements,
                  const std::string& fortran = "False", char version = 1) {
  const std::string header =
      "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + elements;
}

template <typename T>
std::vector<T> Values(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

TEST(Npz, KeepsNamesTypesAndShapes) {
  const NamedTensors written = {{"/head/out:0", Tensor::From<float>({2, 1}, {1.5F, -2})},
                                {"half", Tensor::From<float>({1}, {3}).As(DataType::kFloat16)},
                                {"scalar", Tensor::From<int64_t>({}, {7})},
                                {"none", Tensor(DataType::kUint8, {0, 3})}};
  const TemporaryFolder folder;
  WriteNpz(folder / "out.npz", written);
  const NamedTensors read = ReadNpz(folder / "out.npz");
  ASSERT_EQ(read.size(), written.size());
  for (const auto& [name, tensor] : written) {
    EXPECT_EQ(read.at(name).type(), tensor.type());
    EXPECT_EQ(read.at(name).shape(), tensor.shape());
    EXPECT_TRUE(std::ranges::equal(read.at(name).bytes(), tensor.bytes())) << name;
  }
}

TEST(Npz, ReadsEveryVersionAndByteOrder) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_THAT(Values<int16_t>(ReadMember(Array("'>i2'", "(1,)", "\1\2", "False", version))),
                ElementsAre(0x102));
    EXPECT_THAT(Values<int16_t>(ReadMember(Array("'<i2'", "()", "\1\2", "False", version))),
                ElementsAre(0x201));
  }
}

TEST(Npz, ReordersFortranArrays) {
  EXPECT_THAT(Values<uint8_t>(ReadMember(Array("'|u1'", "(2, 1, 3)", "\1\4\2\5\3\6", "True"))),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Npz, NamesAnArrayThatIsNotNumbers) {
  EXPECT_ERROR(ReadMember(Array("'|O'", "(1,)", "")), "array 'x'");
  EXPECT_ERROR(ReadMember(Array("'|O'", "(1,)", "")), "Python objects");
  EXPECT_ERROR(ReadMember(Array("'<U3'", "(1,)", "")), "strings");
  EXPECT_ERROR(ReadMember(Array("'<c8'", "(1,)", "")), "'c8'");
  EXPECT_ERROR(ReadMember(Array("[('a', '<f4')]", "(1,)", "")), "records");
}

TEST(Npz, RefusesAnArrayCutAnywhere) {
  const std::string whole = Array("'<i2'", "(2,)", "abcd");
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_ERROR(ReadMember(whole.substr(0, size)), "array 'x'");
}

TEST(Npz, DoesNotTrustAShape) {
  EXPECT_ERROR(ReadMember(Array("'<f4'", "(1000000, 1000000)", "abcd")), "but there are 4");
  EXPECT_ERROR(ReadMember(Array("'<f4'", "(-1,)", "abcd")), "shape");
}

TEST(Npz, SaysWhatAForeignFileIs) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder / "in.npz", Array("'|u1'", "(1,)", "a"));
  EXPECT_ERROR(ReadNpz(folder / "in.npz"), "a single NumPy array");
}

}  // namespace
}  // namespace assay
