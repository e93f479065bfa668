#include "base/shared_libraries.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <fstream>

#include "base/error.h"

namespace assay {
namespace {

// All zeros where the file ends early.
template <typename T>
T RecordAt(std::ifstream& file, uint64_t table, uint64_t index) {
  T record{};
  file.seekg(static_cast<std::streamoff>(table + (index * sizeof(T))));
  return file.read(reinterpret_cast<char*>(&record), sizeof(T)) ? record : T{};
}

}  // namespace

std::filesystem::path LibraryFolder() {
  static constexpr char kInside = 0;
  Dl_info library{};
  Expect(dladdr(&kInside, &library) != 0, "the library to know its own path");
  return std::filesystem::weakly_canonical(library.dli_fname).parent_path();
}

std::vector<std::string> NeededLibraries(const std::filesystem::path& library) {
  std::ifstream file(library, std::ios::binary);
  const auto header = RecordAt<Elf64_Ehdr>(file, 0, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return {};
  std::vector<std::string> names;
  for (int i = 0; i < header.e_shnum; ++i) {
    const auto section = RecordAt<Elf64_Shdr>(file, header.e_shoff, i);
    if (section.sh_type != SHT_DYNAMIC) continue;
    const auto strings = RecordAt<Elf64_Shdr>(file, header.e_shoff, section.sh_link);
    for (uint64_t j = 0; j < section.sh_size / sizeof(Elf64_Dyn); ++j) {
      const auto entry = RecordAt<Elf64_Dyn>(file, section.sh_offset, j);
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag != DT_NEEDED) continue;
      file.seekg(static_cast<std::streamoff>(strings.sh_offset + entry.d_un.d_val));
      if (std::string name; std::getline(file, name, '\0')) names.push_back(name);
    }
  }
  return names;
}

}  // namespace assay
